#include "supervisor/front/hosting/call_limits.h"

#include "supervisor/front/hosting/terms.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Between calls, a sandbox only collects garbage when it is asked to. This is ample for some gigabytes. */
constexpr auto kMostCpuBetweenCalls = 5s;

std::optional<Duration> toLimit(int64_t nanoseconds) {
  return nanoseconds > 0 ? std::optional(Duration(std::min(nanoseconds, INT64_MAX / 4))) : std::nullopt;
}

}  // namespace

std::optional<Stint> readCall(const ipc::CallSlot& slot, const Limits& caps) {
  const uint64_t serial = slot.serial;
  const auto now = Clock::now();
  if (serial % 2 == 0) {
    return Stint{.number = serial, .startedAt = now, .limits = {.cpu = kMostCpuBetweenCalls}, .isRest = true};
  }
  const Stint call{.number = serial,
                   .startedAt = Clock::time_point(Duration(std::clamp<int64_t>(slot.startedAt, 0, ipc::toTicks(now)))),
                   .limits = {.cpu = lowerOf(toLimit(slot.cpuLimit), caps.cpu),
                              .wall = lowerOf(toLimit(slot.wallLimit), caps.wall),
                              .block = lowerOf(toLimit(slot.blockLimit), caps.block)}};
  // If the call has ended meanwhile, these figures are not all of one call.
  return slot.serial == serial ? std::optional(call) : std::nullopt;
}

}  // namespace bulkhead

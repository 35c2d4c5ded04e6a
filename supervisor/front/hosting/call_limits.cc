#include "supervisor/front/hosting/call_limits.h"

#include "ipc/context/pulse.h"
#include "supervisor/process/process.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Between calls, a sandbox only collects garbage when it is asked to. This is ample for some gigabytes. */
constexpr auto kMostCpuBetweenCalls = 5s;

std::optional<int64_t> toLimit(int64_t nanoseconds) {
  return nanoseconds > 0 ? std::optional(std::min(nanoseconds, INT64_MAX / 4)) : std::nullopt;
}

}  // namespace

std::optional<Stint> readCall(ipc::CallSlot& slot, const Limits& caps, Process& process) {
  const uint64_t serial = slot.serial;
  const auto now = Clock::now();
  Limits limits;
  if (serial % 2 == 0) {
    limits.set(Limit::kCpu, Duration(kMostCpuBetweenCalls).count());
    return Stint{.kind = Stint::Kind::kRest, .number = serial, .startedAt = now, .limits = limits};
  }
  Limits credits;
  for (const ipc::LimitInfo& info : std::span(ipc::kLimits).first<ipc::kTimeLimits>()) {
    limits.set(info.limit, toLimit(slot[info.limit].limit));
    credits.set(info.limit, toLimit(slot[info.limit].credit));
  }
  const auto deferTimeout = [&slot, serial](Clock::time_point until) {
    slot.deferredUntil = ipc::toTicks(until);
    slot.deferredSerial = serial;
  };
  Stint call{.kind = Stint::Kind::kCall,
             .number = serial,
             .startedAt = Clock::time_point(Duration(std::clamp<int64_t>(slot.startedAt, 0, ipc::toTicks(now)))),
             .limits = limits.cappedBy(caps),
             .credits = credits,
             .deferTimeout = deferTimeout};
  if (const uint32_t id = slot.interruptible; id != 0) {
    call.interrupt = [&slot, &process, serial, id](Limit limit) {
      slot.overrunLimit = limit;
      slot.overrunSerial = serial;
      process.vitals().overrunCall = id;
      process.ask(ipc::Vitals::kCheckCalls);
    };
  }
  // If the call has ended meanwhile, these figures are not all of one call.
  return slot.serial == serial ? std::optional(call) : std::nullopt;
}

}  // namespace bulkhead

#include "supervisor/hosting/call_limits.h"

#include "supervisor/context.h"
#include "supervisor/hosting/terms.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Between calls, a sandbox only collects garbage when it is asked to. This is ample for some gigabytes. */
constexpr auto kMostCpuBetweenCalls = 5s;

std::optional<Duration> toLimit(int64_t nanoseconds) {
  return nanoseconds > 0 ? std::optional(Duration(nanoseconds)) : std::nullopt;
}

}  // namespace

void CallLimits::onCpuTick(Context& sandbox) {
  if (!sandbox.isRunning()) return;
  const uint64_t serial = slot_->serial;
  const auto now = Clock::now();
  const Duration cpuSoFar = sandbox.familyCpuTime();
  const Clock::time_point startedAt(Duration(std::clamp<int64_t>(slot_->startedAt, 0, ipc::toTicks(now))));
  const auto cpu = lowerOf(toLimit(slot_->cpuLimit), caps_.cpu);
  const auto wall = lowerOf(toLimit(slot_->wallLimit), caps_.wall);
  const auto block = lowerOf(toLimit(slot_->blockLimit), caps_.block);
  // The call has ended meanwhile, so these figures are not all of one call.
  if (slot_->serial != serial) return;

  if (std::exchange(serial_, serial) != serial) cpuAtFirstTick_ = cpuSoFar;
  const Duration used = cpuSoFar - cpuAtFirstTick_;
  const bool isInCall = serial % 2 == 1;
  sandbox.timeLimits().setBlock(isInCall ? block : std::nullopt);
  if (!isInCall) {
    if (used > kMostCpuBetweenCalls) sandbox.stop(Reason::kViolation, "it went on running between calls");
  } else if (cpu && used >= *cpu) {
    sandbox.timeLimits().stopForCpu(*cpu);
  } else if (wall && now - startedAt >= *wall) {
    sandbox.timeLimits().stopForWall(*wall);
  }
}

}  // namespace bulkhead

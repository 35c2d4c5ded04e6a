#include "supervisor/front/hosting/live_meter.h"

#include <fmt/format.h>

#include "supervisor/limits/context_memory.h"
#include "supervisor/process/process.h"

namespace bulkhead {

using namespace std::chrono_literals;
using std::chrono::microseconds;

LiveMeter::LiveMeter(const ipc::CallSlot& slot, std::optional<Duration> eachSecond)
    : slot_(slot),
      eachSecond_(std::min<Duration>(eachSecond.value_or(ipc::kUsualBackgroundCpu), 24h)),
      granted_(slot.grantedCpu),
      allowance_(eachSecond_) {}

void LiveMeter::onCpuTick(LimitedContext& context) {
  constexpr uint64_t kMost = uint64_t{1} << 52;
  const auto now = Clock::now();
  const uint64_t granted = slot_.grantedCpu;
  const uint64_t more = granted - std::exchange(granted_, granted);
  forCalls_ += microseconds(std::min(more, kMost));

  const bool startsAfresh = more > 0 || now - excusedAt_ >= 1s;
  if (startsAfresh) excusedAt_ = now;
  const auto used = std::chrono::ceil<microseconds>(takeUsed(context, startsAfresh));
  const microseconds covered = std::min(used, forCalls_);
  forCalls_ = std::min(forCalls_ - covered, microseconds(std::min(slot_.openCpu.load(), kMost)));

  const double seconds = std::min(std::chrono::duration<double>(now - std::exchange(tickedAt_, now)).count(), 3600.0);
  allowance_ += std::chrono::duration_cast<Duration>(eachSecond_ * seconds) - (used - covered);
  allowance_ = std::min(allowance_, eachSecond_);
  if (allowance_ >= -ipc::kInterruptionGrace) return context.process()->ask(ipc::Vitals::kCheckCalls);
  const std::string what =
      fmt::format("it used more CPU time than its calls may, and {} a second besides", formatDuration(eachSecond_));
  context.stop(Reason::kCpu, context.blame(Limit::kCpu, what));
}

Duration LiveMeter::takeUsed(LimitedContext& context, bool startsAfresh) {
  const Process& process = *context.process();
  const Duration cpu = context.familyCpuTime();
  const Duration collecting = process.vitals().collectingTime(process.cpuTime());
  // Twice what the sandbox excuses by its own figure for its memory.
  const int64_t heldMiB = context.memory().bytes() / static_cast<int64_t>(kMiB);
  if (startsAfresh) excusable_ = 2 * (heldMiB + 1) * ipc::kCollectingForEachMiB;
  const Duration used = std::max<Duration>(cpu - std::exchange(cpu_, cpu), 0ms);
  const Duration excused =
      std::clamp<Duration>(collecting - std::exchange(collecting_, collecting), 0ms, std::min(used, excusable_));
  excusable_ -= excused;
  return used - excused;
}

}  // namespace bulkhead

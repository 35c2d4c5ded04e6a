#include "supervisor/limits/fairness.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Each step of niceness divides a process's weight by this. */
constexpr double kWeightStep = 1.25;
/** Past the highest niceness there is SCHED_IDLE, which weighs a fifth as much again. */
constexpr int kIdleLevel = 20;
/** A waking process has to wait for any other that is near the end of its slice. With this, few are. */
constexpr auto kCrowdSlice = 16ms;

}  // namespace

void Fairness::onCpuTick(const Process& process, const ProcessStatus& status, bool isTab) {
  Member& member = members_[&process];
  // A context that answers messages sleeps more often than it is preempted.
  const bool busy = status.sleeps - member.last.sleeps <= status.preemptions - member.last.preemptions;
  member.isTab = isTab;
  member.last = status;
  member.busyAt = busy ? std::optional(Clock::now()) : std::nullopt;
  if (busy && members_.size() > cores_) shareOut();
  reschedule(process, member);
}

void Fairness::shareOut() {
  // The more there are, the longer each waits for its next tick.
  const auto since = Clock::now() - (50ms + busy_ * 2 * kCrowdSlice);
  const auto isBusy = [&](const auto& item) { return item.second.busyAt > since; };
  busy_ = std::ranges::count_if(members_, isBusy);
  if (busy_ <= cores_) return;

  const int level = std::min(kIdleLevel, static_cast<int>(std::log(busy_) / std::log(kWeightStep)));
  for (auto& item : members_) {
    if (!isBusy(item) || item.second.isTab) continue;
    item.second.level = std::max(item.second.level, level);
    reschedule(*item.first, item.second);
  }
}

void Fairness::reschedule(const Process& process, Member& member) {
  Scheduling wanted{.niceness = member.level, .idleClass = member.level == kIdleLevel};
  if (member.busyAt) wanted.slice = member.level > 0 ? kCrowdSlice : 0ms;
  if (std::exchange(member.applied, wanted) != wanted) process.schedule(wanted);
}

}  // namespace bulkhead

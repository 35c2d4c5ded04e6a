#include "supervisor/limits/fairness.h"

#include <algorithm>
#include <cmath>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Each step of niceness divides a process's weight by this. */
constexpr double kWeightStep = 1.25;
/** Past the highest niceness there is SCHED_IDLE, which weighs a fifth as much again. */
constexpr int kIdleLevel = 20;

}  // namespace

void Fairness::onCpuTick(const Process& process, const ProcessStatus& status) {
  const auto now = Clock::now();
  Worker& worker = workers_[&process];
  // A worker that answers messages sleeps more often than it is preempted, and keeps its priority.
  const bool busy = status.sleeps - worker.last.sleeps <= status.preemptions - worker.last.preemptions;
  worker.last = status;
  worker.busyAt = busy ? std::optional(now) : std::nullopt;
  if (!busy || workers_.size() <= cores_) return;

  // The more there are, the longer each waits for its next tick.
  const auto since = now - (50ms + busy_ * 16ms);
  const auto isBusy = [&](const auto& item) { return item.second.busyAt > since; };
  busy_ = std::ranges::count_if(workers_, isBusy);
  if (busy_ <= cores_) return;

  const int level = std::min(kIdleLevel, static_cast<int>(std::log(busy_) / std::log(kWeightStep)));
  for (auto& item : workers_) {
    if (!isBusy(item) || item.second.level >= level) continue;
    item.second.level = level;
    item.first->deprioritize(level, level == kIdleLevel);
  }
}

}  // namespace bulkhead

#include "supervisor/limits/time_limits.h"

#include <fmt/format.h>

#include "supervisor/supervisor.h"
#include "supervisor/tab.h"

namespace bulkhead {

using namespace std::chrono_literals;

TimeLimits::TimeLimits(Supervisor& supervisor, Context& context, const Limits& limits)
    : context_(context),
      limits_(limits),
      cores_(supervisor.cores),
      start_(context.tab().pauses.now()),
      cpuAlarm_(supervisor.timer(), [this] { checkCpu(); }),
      wallAlarm_(supervisor.timer(), [this] { checkWall(); }) {
  if (limits.cpu) cpuAlarm_.setIn(*limits.cpu / cores_);
  if (limits.wall) wallAlarm_.setIn(*limits.wall);
}

void TimeLimits::checkCpu() {
  if (context_.isStopping()) return;
  const Duration left = *limits_.cpu - context_.familyCpuTime();
  if (left > 0ms) {
    // The soonest that the rest can be used up, if workers were to start on every core.
    cpuAlarm_.setIn(std::max<Duration>(left / cores_, 1ms));
    return;
  }
  stopForCpu(*limits_.cpu);
}

void TimeLimits::checkWall() {
  const Duration left = start_ + *limits_.wall - context_.tab().pauses.now();
  if (left <= 0ms) return stopForWall(*limits_.wall);
  wallAlarm_.setIn(std::max<Duration>(left, 1ms));
}

void TimeLimits::stopForCpu(Duration limit) {
  context_.stop(Reason::kCpu, fmt::format("it used more than {} of CPU time; {} changes this limit",
                                          formatDuration(limit), context_.nameOfLimit("--cpu", "limits.cpuMs")));
}

void TimeLimits::stopForWall(Duration limit) {
  context_.stop(Reason::kTimeout, fmt::format("it ran for more than {}; {} changes this limit", formatDuration(limit),
                                              context_.nameOfLimit("--timeout", "limits.wallMs")));
}

void TimeLimits::onCpuTick() {
  if (!limits_.block) return;
  const uint64_t turn = context_.process()->vitals().turns;
  const Duration cpu = context_.cpuTime();
  if (std::exchange(turn_, turn) != turn) cpuAtTurn_ = cpu;
  if (cpu - cpuAtTurn_ < *limits_.block) return;
  context_.stop(Reason::kBlocked,
                fmt::format("it ran for more than {} without returning to its event loop; {} changes this limit",
                            formatDuration(*limits_.block), context_.nameOfLimit("--max-block", "limits.blockMs")));
}

}  // namespace bulkhead

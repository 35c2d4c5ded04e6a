#include "supervisor/front/monitor/condition.h"

#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr auto kBlockedAfter = 100ms;

}  // namespace

std::string_view nameOf(Condition::State state) {
  constexpr std::array kNames{"starting", "idle", "running", "blocked", "paused", "stopping"};
  return kNames.at(std::to_underlying(state));
}

Condition conditionOf(Context& context) {
  using enum Condition::State;
  if (context.isStopping()) return {.state = kStopping};
  if (context.process() == nullptr) return {.state = kStarting};
  if (!context.isRunning()) return {.state = kStopping};
  // Between its host's calls, a sandbox's workers are halted wherever they were.
  if (context.tab().isResting() && !context.isTab()) return {.state = kIdle};

  const ipc::Vitals& vitals = context.process()->vitals();
  const uint64_t unread = context.portTable().unreadMessages(vitals.messageBalance);
  const auto now = Clock::now();
  const Duration age = now - context.startedAt();
  if (context.isPaused()) return {.state = kPaused, .unreadMessages = unread};
  const Duration turn = vitals.pulse.turnSoFar(now);
  const bool blocked = turn >= kBlockedAfter;
  const Condition::State turning = vitals.pulse.isAsleep() ? kIdle : kRunning;
  return {.state = blocked ? kBlocked : turning,
          .lasted = std::min(blocked ? turn : vitals.pulse.sinceChange(now), age),
          .loopDelay = std::min(vitals.pulse.worstDelay(now), age),
          .unreadMessages = unread};
}

}  // namespace bulkhead

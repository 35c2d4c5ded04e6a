#include "supervisor/front/monitor/condition.h"

#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr auto kBlockedAfter = 100ms;
constexpr auto kLongestStackWait = 500ms;
constexpr auto kStackCheckInterval = 2ms;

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
  const Embedding* embedding = context.tab().spec.embedding;
  if (embedding != nullptr && embedding->isResting() && !context.isTab()) return {.state = kIdle};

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

StackProbe::StackProbe(kj::Timer& timer, Process& process) : process_(process), check_(timer, [this] { check(); }) {}

StackProbe::~StackProbe() { answer(std::nullopt); }

kj::Promise<StackProbe::Stack> StackProbe::ask() {
  if (askers_.empty()) {
    if (process_.vitals().pulse.isAsleep()) return Stack("");
    shownBefore_ = process_.vitals().stacksShown;
    giveUpAt_ = Clock::now() + kLongestStackWait;
    process_.ask(ipc::Vitals::kShowStack);
    check_.setIn(kStackCheckInterval);
  }
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<Stack>();
  askers_.push_back(kj::mv(fulfiller));
  return kj::mv(promise);
}

void StackProbe::check() {
  ipc::Vitals& vitals = process_.vitals();
  if (vitals.stacksShown != shownBefore_) return answer(vitals.getStack());
  if (Clock::now() < giveUpAt_) return check_.setIn(kStackCheckInterval);
  // Or the process would go on trying to interrupt itself.
  vitals.take(ipc::Vitals::kShowStack);
  answer(std::nullopt);
}

void StackProbe::answer(const Stack& stack) {
  for (auto& asker : std::exchange(askers_, {})) asker->fulfill(Stack(stack));
}

}  // namespace bulkhead

#include "supervisor/tabs/stack_probe.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestStackWait = 500ms;
constexpr auto kStackCheckInterval = 2ms;

}  // namespace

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

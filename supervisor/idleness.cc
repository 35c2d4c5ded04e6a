#include "supervisor/idleness.h"

#include <algorithm>

#include "supervisor/context.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Contexts that trade messages go idle all the time. This bounds what watching them costs. */
constexpr Duration kShortestPause = 2ms;
constexpr Duration kLongestPause = 200ms;

bool isIdle(uint64_t epoch) { return epoch % 2 == 1; }

}  // namespace

Idleness::Idleness(kj::Timer& timer, std::function<Context&()> root)
    : root_(std::move(root)), check_(timer, [this] { check(); }) {}

void Idleness::reconsider() {
  delay_ = kShortestPause;
  check_.setIn(std::max<Duration>(lastCheck_ + kShortestPause - Clock::now(), 0ms));
}

void Idleness::retry() {
  check_.setIn(delay_);
  delay_ = std::clamp(2 * delay_, kShortestPause, kLongestPause);
}

void Idleness::check() {
  lastCheck_ = Clock::now();
  Context& root = root_();
  if (root.isStopping() || root.process() == nullptr) return;

  std::vector<std::pair<Context*, uint64_t>> epochs;
  const auto sleeps = [&](Context& context) {
    if (!context.isRunning()) {
      retry();
      return false;
    }
    auto& vitals = context.process()->vitals();
    uint64_t epoch = vitals.idleEpoch;
    if (!isIdle(epoch)) {
      vitals.requests |= ipc::Vitals::kTellWhenIdle;
      // Read after the request is set: either it sees the request, or we see it idle.
      epoch = vitals.idleEpoch;
    }
    epochs.emplace_back(&context, epoch);
    return isIdle(epoch);
  };
  if (!sleeps(root)) return;
  bool anyAwaits = root.process()->vitals().awaiting != 0;
  for (Context* worker : root.family()) {
    if (worker == &root) continue;
    if (!sleeps(*worker)) return;
    // An owner may be awaiting the end of this worker, which brings us back here.
    if (worker->hasWallLimit() && anyAwaits) return;
    anyAwaits = anyAwaits || worker->process()->vitals().awaiting != 0;
  }

  // If nobody woke while we looked for messages, then none was sent meanwhile either.
  const auto expectsMail = [](const auto& item) { return item.first->hasMailInFlight(); };
  const auto woke = [](const auto& item) { return item.first->process()->vitals().idleEpoch != item.second; };
  if (std::ranges::any_of(epochs, expectsMail) || std::ranges::any_of(epochs, woke)) return retry();
  root.process()->poke(ipc::Vitals::kFinish);
}

}  // namespace bulkhead

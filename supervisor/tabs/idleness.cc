#include "supervisor/tabs/idleness.h"

#include <algorithm>
#include <ranges>

#include "supervisor/tabs/deadlock.h"
#include "supervisor/tabs/shared_worker.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Contexts that trade messages go idle all the time. This bounds what watching them costs. */
constexpr Duration kShortestPause = 2ms;
constexpr Duration kLongestPause = 200ms;
/**
 * A context that tells of its idleness takes the core that its peer needs for the answer. So each check lengthens the
 * pause by this fraction, which is also the most that the last pause adds to a tab's life.
 */
constexpr int kPauseGrowth = 32;
constexpr Duration kMostAddedPause = 50ms;
/** A lane from another tab wakes a context unseen, and its wall clock has to go on then. */
constexpr Duration kLookForWaking = 20ms;

bool isIdle(uint64_t epoch) { return epoch % 2 == 1; }

uint64_t sumOfEpochs(Context& root) {
  uint64_t sum = 0;
  for (const Context* member : root.family())
    sum += member->isRunning() ? member->process()->vitals().idleEpoch.load() : 0;
  return sum;
}

}  // namespace

Idleness::Idleness(kj::Timer& timer, std::shared_ptr<Origin> origin, std::function<Context&()> root)
    : origin_(std::move(origin)),
      root_(std::move(root)),
      check_(timer, [this] { check(); }),
      lookForWaking_(timer, [this] { lookForWaking(); }) {
  origin_->tabs.insert(this);
}

Idleness::~Idleness() {
  origin_->tabs.erase(this);
  // They may have been waiting for this one. Whichever looks finds out for all.
  if (!origin_->tabs.empty()) (*origin_->tabs.begin())->reconsider();
}

void Idleness::reconsider() {
  delay_ = kShortestPause;
  check_.setIn(std::max<Duration>(lastCheck_ + kShortestPause + addedPause_ - Clock::now(), 0ms));
}

void Idleness::onMail() {
  if (!listeningAt_) return;
  endListening();
  reconsider();
}

void Idleness::beginListening() {
  if (listeningAt_) return;
  listeningAt_ = sumOfEpochs(root_());
  listening_.pause();
  if (isLinked() && root_().limits().time(Limit::kWall)) lookForWaking_.setIn(kLookForWaking);
}

void Idleness::endListening() {
  if (std::exchange(listeningAt_, std::nullopt)) listening_.resume();
}

void Idleness::lookForWaking() {
  if (listeningAt_ != sumOfEpochs(root_())) return onMail();
  lookForWaking_.setIn(kLookForWaking);
}

void Idleness::retry() {
  check_.setIn(delay_);
  delay_ = std::clamp(2 * delay_, kShortestPause, kLongestPause);
}

void Idleness::check() {
  lastCheck_ = Clock::now();
  addedPause_ = std::min(addedPause_ + ((kShortestPause + addedPause_) / kPauseGrowth), kMostAddedPause);
  Sleepers sleepers;
  if (!addSleepers(sleepers)) return;
  std::vector<Idleness*> finishing{this};
  if (origin_->tabs.size() > 1 && listensToOthers()) {
    if (!areUndisturbed(sleepers)) return retry();
    beginListening();
    for (Idleness* other : origin_->tabs) {
      if (other == this) continue;
      if (!other->addSleepers(sleepers)) return;
      // That one is about to end by itself, and may have a last word.
      if (!other->listensToOthers()) return other->reconsider();
      finishing.push_back(other);
    }
  }
  if (!areUndisturbed(sleepers)) return retry();
  // A sandbox outlives its call, which fails by itself.
  const Tab::Spec& spec = root_().tab().spec();
  const bool isSandbox = spec.isHosted && spec.driver != nullptr;
  if (!isSandbox && endDeadlock({std::from_range, sleepers | std::views::keys})) return;
  for (Idleness* tab : finishing) {
    // A shared worker ends after its tabs.
    if (tab->isLinked() && tab->root_().tab().sharing().self != nullptr) continue;
    // Its listeners of `beforeExit` may give it more to do.
    tab->endListening();
    tab->root_().process()->ask(ipc::Vitals::kFinish);
  }
}

bool Idleness::areUndisturbed(const Sleepers& sleepers) {
  // If nobody woke while we looked for messages, then none was sent meanwhile either.
  const auto expectsMail = [](const auto& item) { return item.first->hasMailInFlight(); };
  const auto woke = [](const auto& item) { return item.first->process()->vitals().idleEpoch != item.second; };
  return std::ranges::none_of(sleepers, expectsMail) && std::ranges::none_of(sleepers, woke);
}

bool Idleness::listensToOthers() const {
  if (root_().tab().sharing().self != nullptr) return isLinked();
  return isLinked() || std::ranges::any_of(root_().family(), [](const Context* member) {
           return member->listensForBroadcasts() || member->waitsForLock();
         });
}

bool Idleness::isLinked() const {
  const Tab::Sharing& sharing = root_().tab().sharing();
  return sharing.self != nullptr ? sharing.self->isInUse()
                                 : std::ranges::any_of(sharing.workers, &SharedWorker::isInUse);
}

bool Idleness::addSleepers(Sleepers& sleepers) {
  Context& root = root_();
  if (root.isStopping() || root.process() == nullptr) return false;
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
    sleepers.emplace_back(&context, epoch);
    return isIdle(epoch);
  };
  if (!sleeps(root)) return false;
  bool anyAwaits = root.process()->vitals().awaiting != 0;
  for (Context* worker : root.family()) {
    if (worker == &root) continue;
    if (!sleeps(*worker)) return false;
    // An owner may be awaiting the end of this worker, which brings us back here.
    if (worker->limits().time(Limit::kWall) && anyAwaits) return false;
    anyAwaits = anyAwaits || worker->process()->vitals().awaiting != 0;
  }
  return true;
}

}  // namespace bulkhead

#include "supervisor/limits/memory_limit.h"

#include <algorithm>

#include "supervisor/limits/context_memory.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Collecting writes to inherited pages, so a context this small would only grow by it. */
constexpr int64_t kWorthCollecting = 2 * kMiB;
/** The loop rounds this up to a millisecond. */
constexpr auto kWatchInterval = 500us;
constexpr auto kExtension = 500ms;
/** Bounds the wait for a context that only pretends to be short of a core. */
constexpr int kMostExtensions = 40;

}  // namespace

MemoryLimit::MemoryLimit(kj::Timer& timer, std::shared_ptr<Account> account, int64_t bytes, std::string complaint,
                         Members members, Bursts bursts)
    : account_(std::move(account)),
      bytes_(bytes),
      complaint_(std::move(complaint)),
      members_(std::move(members)),
      bursts_(bursts),
      review_(timer, [this] { review(); }),
      deadline_(timer, [this] { onDeadline(); }),
      watch_(timer, [this] { watchLargest(); }) {
  account_->onGrowth = [this](int64_t movedBytes) {
    if (headroom() >= 0) return;
    movedInBytes_ += movedBytes;
    review_.setNow();
  };
}

kj::Promise<void> MemoryLimit::makeRoom(LimitedContext& context, int64_t bytes) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  wishes_.insert_or_assign(&context, Wish{.bytes = bytes, .granted = kj::mv(fulfiller)});
  asked_[&context].settledBytes = context.memory().bytes();
  review_.setNow();
  return kj::mv(promise);
}

void MemoryLimit::onRoomFound() {
  if (deadline_.isSet()) review_.setNow();
}

void MemoryLimit::onCollected(const LimitedContext& context) {
  const auto found = asked_.find(&context);
  if (found == asked_.end()) return;
  found->second.settledBytes = context.memory().bytes();
  review_.setNow();
}

void MemoryLimit::onStopped(const LimitedContext& context) {
  if (auto wish = wishes_.extract(&context)) wish.mapped().granted->fulfill();
  if (asked_.erase(&context) > 0) review_.setNow();
}

void MemoryLimit::review() {
  if (!deadline_.isSet()) {
    // What was taken before we came to look may be garbage too, which nobody has asked to be collected yet.
    roomForBursts_ = std::clamp(burstBytes() + (slackFor(bytes_) / 4), bytes_ + (bytes_ / 16), 2 * bytes_);
  }
  while (isHopeless() && stopLargest()) {
  }
  if (!deadline_.isSet()) {
    if (headroom() >= 0 && wishes_.empty()) return finishRound();
    startRound();
  }
  const bool allAnswered =
      std::ranges::all_of(asked_, [](const auto& item) { return item.second.settledBytes.has_value(); });
  if (allAnswered || (headroom() >= 0 && wishes_.empty())) finishRound();
}

bool MemoryLimit::isHopeless() const {
  // A collection grows its context before it shrinks it, so more is let pass once one is due.
  const int64_t tolerated = deadline_.isSet() || isOverdrawn_ ? slackFor(bytes_) * 3 / 4 : slackFor(bytes_) / 2;
  const int64_t excess = -headroom() - movedInBytes_ - tolerated;
  if (excess <= 0) return false;
  const int64_t bursts = burstBytes();
  int64_t needed = bursts;
  for (const auto& [context, asked] : asked_) {
    needed += std::max<int64_t>(asked.settledBytes.value_or(0) - context->memory().burstBytes(), 0);
  }
  return excess > bursts || needed > roomForBursts_;
}

int64_t MemoryLimit::burstBytes() const {
  if (bursts_ == Bursts::kCounted) return 0;
  int64_t bytes = 0;
  for (const LimitedContext* context : members_()) bytes += context->memory().burstBytes();
  return bytes;
}

void MemoryLimit::startRound() {
  // For one that is stuck inside the engine. A full collection gets through some 500 MB a second, and may be repeated.
  const Duration allowed = 250ms + account_->used() / static_cast<int64_t>(kMiB) * 10ms;
  for (LimitedContext* context : members_()) {
    if (context->memory().bytes() < kWorthCollecting || asked_.contains(context)) continue;
    if (!context->memory().askToCollect()) continue;
    const Duration cpu = context->cpuTime();
    asked_[context] = {.dueAt = cpu + allowed, .cpuAtLastLook = cpu};
  }
  deadline_.setIn(allowed);
  watch_.setIn(kWatchInterval);
}

/** On a busy machine, the time has passed long before a context has had that much of a core. */
void MemoryLimit::onDeadline() {
  bool isAnyAtWork = false;
  for (auto& [context, asked] : asked_) {
    if (asked.settledBytes) continue;
    const Process& process = *context->process();
    if (process.isHalted(Halt::kResting)) {
      // It can neither collect nor grow until its sandbox's next call, and is judged then.
      asked.settledBytes = 0;
      continue;
    }
    const Duration cpu = context->cpuTime();
    const bool hasRun = std::exchange(asked.cpuAtLastLook, cpu) < cpu;
    const bool isAsleep = !hasRun && !process.isHalted(Halt::kAwaitsTurn) && !isRunnable(process.pid());
    // One look is not enough: if we have been held up ourselves, it may be waiting for our answer.
    const bool isStuck = std::exchange(asked.wasAsleep, isAsleep) && isAsleep;
    if (!isStuck && cpu < asked.dueAt && ++asked.extensions <= kMostExtensions) isAnyAtWork = true;
  }
  if (!isAnyAtWork) return finishRound();
  deadline_.setIn(kExtension);
}

/** A built-in that cannot be interrupted, such as JSON.stringify, can take more than the slack between two ticks. */
void MemoryLimit::watchLargest() {
  auto members = members_();
  std::erase_if(members, [](const LimitedContext* context) { return !context->isRunning(); });
  if (members.empty()) return;
  std::ranges::max(members, {}, [](const LimitedContext* context) { return context->memory().bytes(); })
      ->memory()
      .sample();
  watch_.setIn(kWatchInterval);
}

void MemoryLimit::finishRound() {
  deadline_.cancel();
  watch_.cancel();
  const auto fits = [this] {
    int64_t needed = account_->used();
    for (const auto& [context, asked] : asked_) needed += needOf(*context) - context->memory().bytes();
    return needed <= bytes_;
  };
  while (!fits() && stopLargest()) {
  }
  for (auto& [context, wish] : wishes_) wish.granted->fulfill();
  wishes_.clear();
  asked_.clear();
  movedInBytes_ = 0;
  isOverdrawn_ = false;
}

int64_t MemoryLimit::needOf(const LimitedContext& context) const {
  int64_t bytes = context.memory().bytes();
  if (const auto asked = asked_.find(&context); asked != asked_.end()) {
    bytes = std::min(bytes, asked->second.settledBytes.value_or(bytes));
  }
  if (const auto wish = wishes_.find(&context); wish != wishes_.end()) bytes += wish->second.bytes;
  return bytes;
}

bool MemoryLimit::stopLargest() {
  auto members = members_();
  std::erase_if(members, [](const LimitedContext* context) { return context->isStopping(); });
  if (members.empty()) return false;
  LimitedContext* largest =
      std::ranges::max(members, {}, [this](const LimitedContext* context) { return needOf(*context); });
  largest->stop(Reason::kMemory, complaint_);
  return true;
}

}  // namespace bulkhead

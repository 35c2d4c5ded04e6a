#include "supervisor/limits/context_memory.h"

#include <fmt/format.h>

namespace bulkhead {
namespace {

/** The supervisor's record of a context, with its name and URL. */
constexpr size_t kRecordBytes = 16 * kKiB;
constexpr int64_t kSmallestWorthCollecting = 2 * kMiB;
/** V8 puts its first full collection off until 128 MB. That suits one heap, but adds up in a pool of workers. */
constexpr int64_t kFirstCollectionInPool = 48 * kMiB;
constexpr int64_t kSmallestAllowance = 256 * kKiB;
constexpr int64_t kLargestAllowance = 64 * kMiB;
/** Writable mappings that hold little or nothing: the range for compiled code, and what was inherited. */
constexpr int64_t kUnusedMappings = 512 * kMiB;

}  // namespace

ContextMemory::ContextMemory(LimitedContext& context, kj::Timer& timer, MemoryLimit& ceiling, ContextMemory* owner,
                             std::optional<int64_t> limit)
    : context_(context),
      family_(std::make_shared<Account>(owner != nullptr ? owner->family_ : ceiling.account())),
      own_(std::make_shared<Account>(family_)) {
  if (limit) {
    const std::string what = fmt::format("it needed more than {} of memory", formatSize(*limit));
    limits_.push_back(&limit_.emplace(
        timer, family_, *limit, context.blame(Limit::kMemory, what), [&context] { return context.members(); },
        MemoryLimit::Bursts::kWaitedFor));
  }
  limits_.append_range(owner != nullptr ? owner->limits_ : std::vector{&ceiling});
  pending_ = Charge(own_, kRecordBytes);
}

const MemoryLimit& ContextMemory::tightestLimit() const { return *std::ranges::min(limits_, {}, &MemoryLimit::bytes); }

bool ContextMemory::hasPlenty() const {
  return std::ranges::all_of(limits_, [](const MemoryLimit* limit) { return 3 * limit->headroom() > limit->bytes(); });
}

std::string ContextMemory::complaint() const {
  const MemoryLimit& limit = tightestLimit();
  if (&limit != limits_.back()) return limit.complaint();
  return "it needed more memory than the engine can give one context";
}

void ContextMemory::attach(const Process& process, const Lineage& lineage, size_t stackBytes) {
  footprint_.emplace(process, own_, lineage.inheritedBytes);
  // Only a backstop, for when the supervisor is slow to look: it counts mappings, not pages in use.
  const int64_t backstop = (2 * (tightestLimit().bytes() + lineage.inheritedBytes)) + kUnusedMappings;
  process.limitData(backstop, /*canBeRaised=*/lineage.willFork);
  process.allowStack(stackBytes, backstop);
}

void ContextMemory::setPendingBytes(size_t bytes) { pending_.resize(kRecordBytes + bytes); }

void ContextMemory::retire(std::shared_ptr<Account> leftovers) {
  if (footprint_) footprint_->update();
  footprint_.reset();
  pending_ = {};
  own_->setParent(std::move(leftovers));
  for (MemoryLimit* limit : limits_) limit->onStopped(context_);
}

std::optional<ProcessStatus> ContextMemory::sample() {
  const auto status = footprint_->sample();
  // Such as compiled WebAssembly, or the buffer of JSON.stringify. Nobody asks before these grow, and nothing
  // can be collected meanwhile, so garbage should leave room for as much as they have taken before.
  largestBurst_ = std::max(largestBurst_, footprint_->unclaimedBytes() - unclaimedAtCollection_);
  bytesAtCollection_ = std::min(bytesAtCollection_, bytes());
  const bool mayHaveGarbage = bytes() - bytesAtCollection_ > std::max(kSmallestWorthCollecting, largestBurst_ / 4);
  if (mayHaveGarbage && largestBurst_ > kSmallestWorthCollecting && limitWithoutRoomFor(largestBurst_) != nullptr) {
    bytesAtCollection_ = bytes();
    askToCollect();
  }
  if (!hasBeenAsked_ && bytes() > kFirstCollectionInPool && context_.contextsInTab() > 2) askToCollect();
  return status;
}

bool ContextMemory::measureIfStale() {
  if (!context_.isRunning() || !footprint_->isStale()) return false;
  footprint_->measure();
  return true;
}

MemoryLimit* ContextMemory::limitWithoutRoomFor(int64_t bytes) const {
  const auto found = std::ranges::find_if(limits_, [&](MemoryLimit* limit) { return limit->headroom() < bytes; });
  return found != limits_.end() ? *found : nullptr;
}

ContextMemory::Grant ContextMemory::grant(int64_t bytes) const {
  if (context_.isStopping()) return {.verdict = wire::Verdict::STOPPED};
  // All contexts may use their allowances at once, unseen, and should still fit.
  const int64_t headroom = std::ranges::min(limits_, {}, &MemoryLimit::headroom)->headroom() - bytes;
  const int64_t share = headroom / static_cast<int64_t>(4 * context_.contextsInTab());
  return {.verdict = wire::Verdict::GRANTED, .allowance = std::clamp(share, kSmallestAllowance, kLargestAllowance)};
}

kj::Promise<ContextMemory::Grant> ContextMemory::reserve(int64_t bytes, bool collected) {
  if (context_.isStopping()) return grant(bytes);
  if (collected) {
    onCollected();
  } else {
    sample();
  }
  MemoryLimit* full = limitWithoutRoomFor(bytes);
  if (full == nullptr) {
    footprint_->acknowledge();
    for (MemoryLimit* limit : limits_) limit->onRoomFound();
    return grant(bytes);
  }
  if (!collected) {
    const bool nearly = std::ranges::all_of(
        limits_, [&](const MemoryLimit* limit) { return limit->headroom() + limit->overdraft() >= bytes; });
    if (nearly) full->expectOverdraft();
    return Grant{.verdict = nearly ? wire::Verdict::OVERDRAFT : wire::Verdict::COLLECT,
                 .allowance = kSmallestAllowance};
  }
  kj::Promise<void> room = kj::READY_NOW;
  for (MemoryLimit* limit : limits_) {
    room = room.then([this, limit, bytes]() -> kj::Promise<void> {
      if (context_.isStopping() || limit->headroom() >= bytes) return kj::READY_NOW;
      return limit->makeRoom(context_, bytes);
    });
  }
  return room.then([this, bytes] { return grant(bytes); });
}

bool ContextMemory::askToCollect() {
  if (!context_.isRunning()) return false;
  hasBeenAsked_ = true;
  context_.process()->ask(ipc::Vitals::kCollect);
  return true;
}

void ContextMemory::onCollected() {
  if (context_.isStopping()) return;
  footprint_->measure();
  footprint_->acknowledge();
  unclaimedAtCollection_ = footprint_->unclaimedBytes();
  bytesAtCollection_ = bytes();
  for (MemoryLimit* limit : limits_) limit->onCollected(context_);
}

}  // namespace bulkhead

#pragma once

#include <kj/io.h>

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "ipc/context/protocol.h"
#include "supervisor/base/account.h"
#include "supervisor/base/chores.h"

namespace bulkhead {

/**
 * Counts the descriptors that shared memory, files and sockets keep open in the supervisor. A tab may take one only
 * while it holds fewer than are left, so that whatever some tabs do, the next one finds some.
 */
class DescriptorQuota {
 public:
  /** One descriptor's worth, until it is destroyed. */
  using Share = std::shared_ptr<void>;

  /** Null if there is none to be had. */
  static Share takeOne(const std::shared_ptr<DescriptorQuota>& quota) {
    if (!quota->tryTake(1)) return nullptr;
    return {quota.get(), [quota](void* /*same*/) { quota->giveBack(1); }};
  }

  explicit DescriptorQuota(std::shared_ptr<size_t> left) : left_(std::move(left)) {}

  bool tryTake(size_t count);
  void giveBack(size_t count);

  /** What is only a shortcut must leave the rest to what has no other way. */
  bool hasPlenty() const { return 3 * held_ < *left_; }

  /** True now and then while they are running short. Dead buffers hold them until their context collects. */
  bool wantsCollection();

 private:
  std::shared_ptr<size_t> left_;
  size_t held_ = 0;
  size_t takenSinceCollection_ = 0;
};

/** Memory that contexts share: a lane, a large clone, a transferred buffer or a SharedArrayBuffer. */
class Region {
 public:
  enum class Use : uint8_t { kData, kLane };

  /** Throws std::runtime_error if the machine or the quota has run out. */
  Region(ipc::MemoryId id, size_t size, Use use, const std::shared_ptr<Account>& payer,
         std::shared_ptr<DescriptorQuota> quota, Chores& chores);
  ~Region();
  KJ_DISALLOW_COPY_AND_MOVE(Region);

  ipc::MemoryId id() const { return id_; }
  size_t size() const { return size_; }
  bool isLane() const { return doorbell_.get() >= 0; }
  std::vector<int> descriptors() const;

  /** Whether a lane holds frames that its reader is yet to wake for. */
  bool hasUnreadFrames() const;
  /** How many, by the word of its two ends. */
  uint32_t unreadFrames() const;

  /** Data is paid for by whoever last sent or received it, and a lane always by its writer. */
  void billTo(const std::shared_ptr<Account>& account);
  void addHolder(const std::shared_ptr<Account>& account);
  void removeHolder(const std::shared_ptr<Account>& account);

  /** Those who wait in `Atomics.waitAsync`, by offset and then by their number in the order of coming. */
  using Waiters = std::map<std::pair<uint64_t, uint64_t>, std::function<void()>>;
  /** `wake` must remove the waiter. */
  Waiters::iterator addWaiter(uint64_t offset, std::function<void()> wake);
  void removeWaiter(Waiters::iterator waiter) { waiters_.erase(waiter); }
  uint64_t lastWaiter() const { return lastWaiter_; }
  /** Wakes the first who waits at `offset`, unless there is none with a number up to `last`. */
  bool wakeOne(uint64_t offset, uint64_t last);

 private:
  ipc::MemoryId id_;
  size_t size_;
  kj::AutoCloseFd memory_;
  kj::AutoCloseFd doorbell_;
  std::shared_ptr<DescriptorQuota> quota_;
  Charge charge_;
  std::vector<std::shared_ptr<Account>> holders_;
  Chores& chores_;
  Waiters waiters_;
  uint64_t lastWaiter_ = 0;
};

}  // namespace bulkhead

#pragma once

#include <list>
#include <unordered_map>

#include "js-api/clone/buffers.h"

namespace bulkhead::js {

/**
 * This context's pending `Atomics.waitAsync` calls. The list that a notify goes through is the
 * supervisor's, since any list in shared memory could be left locked or stale by a kill.
 */
class Waiters {
 public:
  explicit Waiters(Realm& realm) : realm_(realm) {}

  /** Returns once the supervisor has the waiter on its list. */
  void park(const Buffers::Memory& memory, size_t offset, uint32_t ticket);

  /** Takes the waiter off the list. False if a notify came first, which is then delivered as usual. */
  bool unpark(uint32_t ticket);

  /** Returns how many it woke, in any context. */
  uint32_t notify(const Buffers::Memory& memory, size_t offset, uint32_t count);

  bool anyParked() const { return !parked_.empty(); }
  bool anyNotified() const { return !notified_.empty(); }

  /** Resolves the promises of those that were notified, each as a task. */
  void deliver();

 private:
  uint32_t askToNotify(const Buffers::Memory& memory, size_t offset, uint32_t count);

  Realm& realm_;
  std::unordered_map<uint32_t, Buffers::Memory> parked_;
  std::list<uint32_t> notified_;
};

}  // namespace bulkhead::js

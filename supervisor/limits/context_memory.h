#pragma once

#include "ipc/context/supervisor.capnp.h"
#include "supervisor/limits/footprint.h"
#include "supervisor/limits/memory_limit.h"

namespace bulkhead {

/** One context's place in the accounts, and under the limits of its owners, its tab and the run. */
class ContextMemory {
 public:
  struct Grant {
    wire::Verdict verdict;
    int64_t allowance = 0;
  };

  ContextMemory(LimitedContext& context, kj::Timer& timer, MemoryLimit& ceiling, ContextMemory* owner,
                std::optional<int64_t> limit);

  /** For all that is held on behalf of this context alone. */
  const std::shared_ptr<Account>& account() const { return own_; }
  int64_t bytes() const { return own_->used(); }
  /** With its workers. */
  int64_t peakBytes() const { return family_->peak(); }
  int64_t burstBytes() const { return footprint_ ? footprint_->burstBytes() : 0; }

  const MemoryLimit& tightestLimit() const;
  /** Whether a third of each limit is left. */
  bool hasPlenty() const;
  /** For a context that ran out of memory by itself. */
  std::string complaint() const;

  void attach(const Process& process, const Lineage& lineage, size_t stackBytes);
  /** Bytes that the supervisor holds on their way to or from the process. */
  void setPendingBytes(size_t bytes);
  /** The context is ending: from now on, what it leaves behind counts in `leftovers`. */
  void retire(std::shared_ptr<Account> leftovers);

  /** For a running context, after each tick of its CPU time. */
  std::optional<ProcessStatus> sample();
  bool measureIfStale();

  kj::Promise<Grant> reserve(int64_t bytes, bool collected);
  /** False if it has no process to ask. */
  bool askToCollect();
  void onCollected();

 private:
  MemoryLimit* limitWithoutRoomFor(int64_t bytes) const;
  Grant grant(int64_t bytes) const;

  LimitedContext& context_;
  std::shared_ptr<Account> family_;
  std::shared_ptr<Account> own_;
  std::optional<MemoryLimit> limit_;
  /** Innermost first. */
  std::vector<MemoryLimit*> limits_;
  Charge pending_;
  std::optional<Footprint> footprint_;
  int64_t bytesAtCollection_ = 0;
  int64_t unclaimedAtCollection_ = 0;
  /** The most that its unclaimed memory has grown by since a collection. */
  int64_t largestBurst_ = 0;
  bool hasBeenAsked_ = false;
};

}  // namespace bulkhead

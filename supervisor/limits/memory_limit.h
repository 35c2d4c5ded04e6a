#pragma once

#include <unordered_map>
#include <vector>

#include "ipc/base/bytes.h"
#include "supervisor/base/account.h"
#include "supervisor/base/alarm.h"
#include "supervisor/limits/limited_context.h"

namespace bulkhead {

/**
 * Holds a group of contexts to a number of bytes. When they pass it, they are asked to collect their
 * garbage, and then the largest is stopped until the rest fit. If they pass it by far, nobody waits.
 *
 * A burst is memory that a context takes without asking, mostly inside a built-in, where it cannot collect. All that
 * it held before may be garbage, and nobody can tell until the built-in returns. So a sum that is far over only with a
 * burst is no verdict, unless the burst could not fit by itself.
 */
class MemoryLimit {
 public:
  using Members = std::function<std::vector<LimitedContext*>()>;

  /** To wait for them takes room for the limit's bytes once more, which the machine does not have. */
  enum class Bursts : uint8_t { kCounted, kWaitedFor };

  MemoryLimit(kj::Timer& timer, std::shared_ptr<Account> account, int64_t bytes, std::string complaint, Members members,
              Bursts bursts = Bursts::kCounted);
  ~MemoryLimit() { account_->onGrowth = nullptr; }
  KJ_DISALLOW_COPY_AND_MOVE(MemoryLimit);

  const std::shared_ptr<Account>& account() const { return account_; }
  const std::string& complaint() const { return complaint_; }
  int64_t bytes() const { return bytes_; }
  int64_t headroom() const { return bytes_ - account_->used(); }

  /** How far the group may be over while garbage is being collected. */
  int64_t overdraft() const { return slackFor(bytes_) / 3; }

  /** A context is about to use that, and to collect. */
  void expectOverdraft() { isOverdrawn_ = true; }

  /** No bomb gets further past a limit than this, but for what it held before a burst. */
  static int64_t slackFor(int64_t bytes) { return std::max<int64_t>(bytes / 4, 16 * kMiB); }

  /** For a context that has collected, and still needs `bytes`. Resolves when they fit, or it is stopped. */
  kj::Promise<void> makeRoom(LimitedContext& context, int64_t bytes);

  /**
   * The group fits again, which ends a round. A loop of built-ins collects without answering, and would otherwise be
   * judged by the garbage that it happens to have at the deadline.
   */
  void onRoomFound();

  /** The context has collected its garbage, or has ended. */
  void onCollected(const LimitedContext& context);
  void onStopped(const LimitedContext& context);

 private:
  struct Wish {
    int64_t bytes;
    kj::Own<kj::PromiseFulfiller<void>> granted;
  };

  struct Asked {
    /** What it held once it had collected. */
    std::optional<int64_t> settledBytes{};
    /** The reading of its CPU clock by which it should have. */
    Duration dueAt{};
    Duration cpuAtLastLook{};
    int extensions = 0;
    bool wasAsleep = false;
  };

  void review();
  /** Whether the group is so far over that no collection is waited for. */
  bool isHopeless() const;
  int64_t burstBytes() const;
  void startRound();
  void onDeadline();
  void watchLargest();
  void finishRound();
  /** What the context held when it had no garbage, with what it still needs. */
  int64_t needOf(const LimitedContext& context) const;
  bool stopLargest();

  std::shared_ptr<Account> account_;
  int64_t bytes_;
  std::string complaint_;
  Members members_;
  Bursts bursts_;
  /** Those who were asked to collect in this round. */
  std::unordered_map<const LimitedContext*, Asked> asked_;
  std::unordered_map<const LimitedContext*, Wish> wishes_;
  /** Buffers that were sent here in this round. They take no more of the machine, so they can wait for it. */
  int64_t movedInBytes_ = 0;
  bool isOverdrawn_ = false;
  /** The most that bursts may take in this round, with what has outlived a collection. */
  int64_t roomForBursts_ = 0;
  Alarm review_;
  /** Set for as long as a round of collecting lasts. */
  Alarm deadline_;
  Alarm watch_;
};

}  // namespace bulkhead

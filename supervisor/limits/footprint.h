#pragma once

#include "supervisor/base/account.h"
#include "supervisor/process/process.h"
#include "supervisor/process/procfs.h"

namespace bulkhead {

/** Where a process stands among the forks. */
struct Lineage {
  /** About how much of its memory is that of the template that it is a fork of. */
  int64_t inheritedBytes = 0;
  /** It is to be a template itself. */
  bool willFork = false;
};

/**
 * Keeps a process's memory on its account. Two sources are combined: what the context says that it
 * has allocated, which is current and includes untouched pages, and what the kernel has measured,
 * which includes everything else and cannot be lied about.
 */
class Footprint {
 public:
  /** What a fresh context costs: the pages that it writes as it starts, its page tables, and our share. */
  static constexpr int64_t kBaseBytes = 512 * kKiB;

  /** `templateBytes` are those of the template that it is a fork of, if it is. */
  Footprint(const Process& process, const std::shared_ptr<Account>& account, int64_t templateBytes)
      : process_(process),
        charge_(account, kBaseBytes),
        templateBytes_(templateBytes),
        inheritedBytes_(templateBytes) {}

  /** For a process that is gone, and so for its peak: takes its word for what has changed since the last sample. */
  void update();

  /** Takes constant time, but does not see inherited pages being written. */
  std::optional<ProcessStatus> sample();

  /** Sees those too. */
  void measure();

  int64_t unclaimedBytes() const { return unclaimedBytes_; }

  /** The context has been given room, or has collected, so all that it holds now was taken in good order. */
  void acknowledge() { acknowledgedBytes_ = claimedBytes_ + unclaimedBytes_; }

  /** What it has taken since without asking, such as the buffer of JSON.stringify or the parser's tree. */
  int64_t burstBytes() const;

  /** Whether it has run enough since `measure` to be worth measuring again. */
  bool isStale() const;

 private:
  int64_t readClaim() const;

  const Process& process_;
  Charge charge_;
  /** As of the last sample. */
  int64_t claimedBytes_ = 0;
  /** Measured, and not part of what the context claims. */
  int64_t unclaimedBytes_ = kBaseBytes;
  int64_t acknowledgedBytes_ = kBaseBytes;
  int64_t templateBytes_;
  int64_t inheritedBytes_;
  bool wantsWalk_ = true;
  Duration cpuAtMeasure_{};
};

}  // namespace bulkhead

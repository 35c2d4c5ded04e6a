#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "ipc/embedding/protocol.h"
#include "ipc/vocabulary.enums.h"

namespace bulkhead::ipc {

constexpr size_t kTimeLimits = std::ranges::count(kLimits, Unit::kMs, &LimitInfo::unit);
static_assert(kLimits[kTimeLimits - 1].unit == Unit::kMs, "the limits on time come first");

/**
 * Tells the supervisor which call a sandbox is in, with no system call. The sandbox cannot
 * reach it. The supervisor looks on each tick of the sandbox's CPU time, so it stops any
 * that runs past these limits. One that sleeps past its deadline is for the host to stop.
 */
struct alignas(64) CallSlot {
  /** Odd during a call. It changes after the fields below, and goes on counting when the slot is used again. */
  std::atomic<uint64_t> serial;
  /** Nanoseconds on `Clock`. */
  std::atomic<int64_t> startedAt;

  /** In nanoseconds. */
  struct TimeLimit {
    /** Zero for no limit. */
    std::atomic<int64_t> limit;
    /** What does not count, since the host kept the sandbox spinning. */
    std::atomic<int64_t> credit;
  };
  /** By `Limit`. */
  std::array<TimeLimit, kTimeLimits> times;

  TimeLimit& operator[](Limit limit) { return times[static_cast<size_t>(limit)]; }
  const TimeLimit& operator[](Limit limit) const { return times[static_cast<size_t>(limit)]; }

  /**
   * The supervisor's one word: the call with this serial has had to wait for a core, or may yet turn out to have,
   * so its host is not to time it out before then.
   */
  std::atomic<uint64_t> deferredSerial;
  std::atomic<int64_t> deferredUntil;
};

/** By the ids of host.capnp. Only the pages that are used take memory. */
using CallBoard = std::array<CallSlot, kMaxHosted>;

}  // namespace bulkhead::ipc

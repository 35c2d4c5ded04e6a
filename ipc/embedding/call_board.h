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
   * The supervisor's word: the call with this serial has had to wait for a core, or may yet turn out to have,
   * so its host is not to time it out before then.
   */
  std::atomic<uint64_t> deferredSerial;
  std::atomic<int64_t> deferredUntil;

  /** The call's id if it is to be interrupted at a limit, and zero if the sandbox is to be stopped. */
  std::atomic<uint32_t> interruptible;
  /** The supervisor's word that the call with this serial has passed that `Limit`. */
  std::atomic<Limit> overrunLimit;
  std::atomic<uint64_t> overrunSerial;

  // For a live sandbox, in place of all that: the CPU time that its host allows it for calls, in microseconds.

  /** That of a call with no limit. */
  static constexpr uint64_t kAnyCpu = uint64_t{1} << 40;
  /** For the calls that are open. It grows before `grantedCpu` does. */
  std::atomic<uint64_t> openCpu;
  /** For all calls so far. It wraps. */
  std::atomic<uint64_t> grantedCpu;

  // The supervisor's measurements.

  /** How long the sandbox has waited for a core, and the `Clock` less that, when it was last not waiting. */
  std::atomic<int64_t> waited;
  std::atomic<int64_t> ownClock;
  std::atomic<int64_t> memoryBytes;
};

/** By the ids of host.capnp. Only the pages that are used take memory. */
using CallBoard = std::array<CallSlot, kMaxHosted>;

}  // namespace bulkhead::ipc

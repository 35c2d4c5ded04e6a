#pragma once

#include <array>
#include <atomic>

#include "ipc/embedding/protocol.h"

namespace bulkhead::ipc {

/**
 * Tells the supervisor which call a sandbox is in, with no system call. The host writes it, and the
 * sandbox cannot reach it. The supervisor looks on each tick of the sandbox's CPU time, so it stops any
 * that runs past these limits. One that sleeps past its deadline is for the host to stop.
 */
struct alignas(64) CallSlot {
  /** Odd during a call. It changes after the fields below, and goes on counting when the slot is used again. */
  std::atomic<uint64_t> serial;
  /** Nanoseconds on `Clock`. */
  std::atomic<int64_t> startedAt;
  /** Nanoseconds, or zero for no limit. */
  std::atomic<int64_t> cpuLimit;
  std::atomic<int64_t> wallLimit;
  std::atomic<int64_t> blockLimit;
};

/** By the ids of host.capnp. Only the pages that are used take memory. */
using CallBoard = std::array<CallSlot, kMaxHosted>;

}  // namespace bulkhead::ipc

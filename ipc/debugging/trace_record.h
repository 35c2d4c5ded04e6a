#pragma once

#include "ipc/base/bytes.h"
#include "ipc/debugging/trace.enums.h"

// What a traced context writes into its trace ring, one record a frame. Each is written as it happens,
// so the supervisor has the beginning of a task that never ends.
namespace bulkhead::ipc {

constexpr size_t kTraceRingBytes = 256 * kKiB;
/** The most text that follows a record. */
constexpr size_t kMaxTraceText = 4 * kKiB;
/** A larger file is not shown. */
constexpr size_t kMaxTracedSource = 1 * kMiB;

/** A moment in one context. A message carries that of its posting, by whatever way it travels. */
struct Stamp {
  /** Monotonic nanoseconds. */
  int64_t time;
  uint64_t tab;
  uint64_t context;
};

/**
 * A callback is a task, or a tick or microtask that follows one. A wait is its stay in a queue. The context numbers its
 * waits, and its places count up from one. Zero is none, as for a function or a caller that is the runtime's own.
 */
struct TraceRecord {
  enum Kind : uint8_t {
    /** The next place is line `number`. Followed by "FUNCTION\nFILE". */
    kPlace,
    /** Followed by the name of a file that is being compiled. */
    kSource,
    /** Followed by more of that file. */
    kSourceText,

    /** A task of `phase` begins. */
    kBegin,
    /** A tick or microtask begins. */
    kEnter,
    kLeave,
    kEnd,
    /** The running callback is the one of `wait`, or calls the function at `callback`. */
    kRun,

    /** `wait` begins in the queue of `phase`, for `callback`. A timer's delay is `number`. */
    kQueue,
    /** `wait` is over, and its callback will not run. */
    kDrop,
    /** A message is posted. */
    kPost,
    /** A message is read, and `stamp` is that message's. */
    kReceive,
    /** Followed by what is printed. `number` is 1 for stderr. */
    kOutput,
  };

  enum Flag : uint8_t {
    /** For `kQueue`: it waits anew each time that it runs, as an interval or a socket does. */
    kRepeats = 1,
    /** For `kQueue`: `caller` has attached it to a promise earlier, which is now settled. */
    kSettled = 2,
    /** For `kQueue`: it began earlier, at `stamp`, when it was not known to be a wait. */
    kEarlier = 4,
    /** For `kReceive`: the task is there to deliver it, whatever its phase. */
    kIsTask = 8,
  };

  uint8_t kind = 0;
  uint8_t phase = 0;
  uint16_t flags = 0;
  uint32_t wait = 0;
  uint32_t callback = 0;
  /** The place in the script that has done this. */
  uint32_t caller = 0;
  uint64_t number = 0;
  Stamp stamp{};
};

}  // namespace bulkhead::ipc

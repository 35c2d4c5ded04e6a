#pragma once

#include <array>
#include <string_view>

#include "ipc/base/bytes.h"

// What a traced context writes into its trace ring, one record a frame. Each is written as it happens,
// so the supervisor has the beginning of a task that never ends.
namespace bulkhead::ipc {

constexpr size_t kTraceRingBytes = 256 * kKiB;
constexpr size_t kMaxPlaceBytes = 512;

/** Why the loop runs a task. */
enum class Phase : uint8_t { kScript, kTimer, kMessage, kIo, kImmediate, kClose, kWaitAsync, kEngine, kExit };
constexpr auto kPhaseNames = std::to_array<std::string_view>(
    {"script", "timer", "message", "io", "immediate", "close", "waitAsync", "engine", "exit"});

/** A moment in one context. A message carries that of its posting, by whatever way it travels. */
struct Stamp {
  /** Monotonic nanoseconds. */
  int64_t time;
  uint64_t tab;
  uint64_t context;
};

struct TraceRecord {
  enum Kind : uint8_t {
    kBegin,
    /** Followed by the task's place: "FUNCTION\nFILE:LINE". A later one is a better one. */
    kPlace,
    /** The task handles a message, and `stamp` is that message's. */
    kCause,
    kEnd,
  };

  uint32_t kind;
  uint32_t phase;
  Stamp stamp;
};

}  // namespace bulkhead::ipc

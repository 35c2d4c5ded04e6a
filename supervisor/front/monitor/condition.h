#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ipc/base/system.h"

// What a watcher may know of a context. Most of it is the context's own word, so no limit rests on it.
namespace bulkhead {

class Context;

struct Condition {
  enum class State : uint8_t {
    /** It has no process yet. */
    kStarting,
    /** Its loop sleeps until a timer, I/O or a message. */
    kIdle,
    kRunning,
    /** Its loop has not turned for a tenth of a second, whether it computes or waits. */
    kBlocked,
    /** A debugger holds it. */
    kPaused,
    kStopping,
  };

  State state = State::kStarting;
  /** How long it has been idle, running or blocked. */
  Duration lasted{};
  /** The longest that a timer or an event had to wait for its loop, in the last second or two. */
  Duration loopDelay{};
  /** Sent to its ports and not yet handled, wherever they wait. */
  uint64_t unreadMessages = 0;
};

std::string_view nameOf(Condition::State state);

/** Disturbs nothing, and makes one system call for each lane that the context has to read. */
Condition conditionOf(Context& context);

}  // namespace bulkhead

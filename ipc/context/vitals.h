#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string>

#include "ipc/base/bytes.h"
#include "ipc/context/lock_words.h"
#include "ipc/context/pulse.h"
#include "ipc/context/vitals.enums.h"

namespace bulkhead::ipc {

/** Makes a context look at `Vitals::requests`, wherever it is. */
constexpr int kRequestSignal = SIGUSR1;

/** Starts each frame of the output ring. */
struct OutputHeader {
  /** Monotonic nanoseconds, by which the lines of a tab's contexts are merged. */
  int64_t time;
  /** A `Stream`. */
  uint32_t stream;
  /** Non-zero if the next frame continues the same write. */
  uint32_t more;
};

/**
 * The memory that one context shares with its supervisor. It outlives the process, and costs no
 * system call to write. A context can lie here, but only about itself: nothing in it is relied on
 * to keep a context inside its CPU, time or memory.
 */
struct Vitals {
  enum Request : uint8_t {
    kTellWhenIdle = 1 << 0,
    /** Nothing in the tab can make progress: end as if the loop had run out. */
    kFinish = 1 << 1,
    kCollect = 1 << 2,
    /** The context is being stopped: leave the script's stack in `lastWords`, and exit. */
    kLeaveStack = 1 << 3,
    /** Put the script's stack in `stack`, and go on. */
    kShowStack = 1 << 4,
    /** A debugger's commands are waiting. */
    kInspect = 1 << 5,
    /** A sandbox is to see whether a call has to be interrupted. */
    kCheckCalls = 1 << 6,
  };
  /** The requests for which a script is interrupted. */
  static constexpr uint32_t kUrgent = kCollect | kLeaveStack | kShowStack | kInspect | kCheckCalls;

  enum Ending : uint8_t { kRunning, kExited, kOutOfMemory };

  std::atomic<uint32_t> requests;
  /** With `kCheckCalls`: the call that the supervisor has found past a limit, or zero. */
  std::atomic<uint32_t> overrunCall;
  LockWords lockWords;

  /** Advances each time that the context returns to its loop. */
  alignas(64) std::atomic<uint64_t> turns;
  /** Odd while the context sleeps with nothing to wait for but messages. */
  std::atomic<uint64_t> idleEpoch;
  std::atomic<uint64_t> callsSent;
  /** Answers to `read` and `park`. */
  std::atomic<uint64_t> answersReceived;
  /** Heap and buffers, since the fork. */
  std::atomic<int64_t> allocatedBytes;
  /** Non-zero while a top-level `await` is pending. */
  std::atomic<uint32_t> awaiting;
  std::atomic<uint32_t> ending;
  std::atomic<int32_t> exitCode;
  /** Non-zero if its script could not be read, parsed or linked. */
  std::atomic<uint32_t> failedToLoad;
  std::atomic<uint32_t> lastWordsBytes;
  /** Messages posted between its own ports, less all that it has taken or dropped. It wraps, and leaves out lanes. */
  std::atomic<uint32_t> messageBalance;
  std::atomic<uint32_t> stacksShown;
  /** The total so far. During a collection it is negative: the complement of the CPU time spent on all else. */
  std::atomic<int64_t> collectingNs;
  Pulse pulse;

  alignas(64) std::array<uint8_t, 120 * kKiB> outputRing;
  /** The error that ended the script, or its stack. */
  std::array<char, 4 * kKiB> lastWords;
  /** Ends with a zero byte. */
  std::array<char, 3 * kKiB> stack;

  /** Clears a request, and says whether it was set. */
  bool take(Request request) {
    return (requests.load() & request) != 0 && (requests.fetch_and(~uint32_t{request}) & request) != 0;
  }

  /** For the start and the end of a collection. `cpuTime` is the reading of the process's CPU clock. */
  void toggleCollecting(Duration cpuTime) {
    const int64_t noted = collectingNs;
    collectingNs = noted < 0 ? cpuTime.count() - ~noted : ~(cpuTime.count() - noted);
  }

  /** How much of the process's `cpuTime` it says went on collecting garbage, with a collection that is under way. */
  Duration collectingTime(Duration cpuTime) const {
    const int64_t noted = collectingNs;
    return std::clamp(noted < 0 ? cpuTime - Duration(~noted) : Duration(noted), Duration(), cpuTime);
  }

  void setLastWords(std::string_view text) { lastWordsBytes = text.copy(lastWords.data(), lastWords.size()); }

  std::string getLastWords() const { return {lastWords.data(), std::min<size_t>(lastWordsBytes, lastWords.size())}; }

  void showStack(std::string_view text) {
    stack[text.copy(stack.data(), stack.size() - 1)] = '\0';
    stacksShown++;
  }

  std::string getStack() const { return {stack.begin(), std::ranges::find(stack, '\0')}; }
};

/** Adds to a counter that has one writer, without a locked instruction. */
template <typename T>
void bump(std::atomic<T>& counter, std::type_identity_t<T> amount = 1) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_release);
}

}  // namespace bulkhead::ipc

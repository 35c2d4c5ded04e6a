#pragma once

#include <chrono>

#include "ipc/base/bytes.h"
#include "ipc/embedding/frame.enums.h"

namespace bulkhead::ipc {

/** How long a sandbox spins for a frame: enough for a host to wake, take an answer and make its next call. */
constexpr std::chrono::microseconds kSandboxSpin{100};

/** The room of the host calls of calls that are over, or of a live sandbox's other calls, as a multiple of `hostCalls`.
 */
constexpr uint32_t kMostLateCalls = 4;

/** The links that a sandbox may have given its host, and the host a sandbox. */
constexpr uint32_t kMostSandboxLinks = 65536;
constexpr uint32_t kMostHostLinks = 16384;
/** A stream of the host's counts as so many links, since it may stand for a connection with its buffers. */
constexpr uint32_t kLinksForHostStream = 16;

/** The ids of calls count up to this, and start again. V8 keeps such a number without allocating. */
constexpr uint32_t kLargestCall = (1U << 30) - 1;

/** When a host call was sent, in microseconds. It wraps. */
inline uint32_t stampOf(std::chrono::steady_clock::time_point time) {
  return static_cast<uint32_t>(time.time_since_epoch() / std::chrono::microseconds(1));
}

/**
 * What a host and its sandbox say to each other. `name` and `text` are UTF-8. `value` is in V8's clone
 * format, with its header, and without embedder objects, shared buffers or transfers.
 *
 * Each call is answered by one `kResult`, `kFailure` or `kInterrupted`. Unless the sandbox is live, the host starts one
 * at a time, apart from those for streams. A host call may outlive the call that made it, and is answered all the same.
 */
struct Frame {
  /** frame.capnp describes each. */
  using Kind = FrameKind;
  using enum FrameKind;

  enum Flags : uint8_t {
    /** Of a host call: the script has been given a promise, and is not waiting for an answer. */
    kIsAsync = 1 << 0,
    /** Of the last open call's answer: the sandbox has had workers, so the host must ask for `usage` with `rest`. */
    kHasWorkers = 1 << 1,
    /** From the sandbox: it has been back to its event loop since its last frame. */
    kIsNewTurn = 1 << 2,
    /** `value` has functions, streams, requests or responses: see `LinkKind`. */
    kHasLinks = 1 << 3,
    /** Of `kConfigure`. */
    kIsLive = 1 << 4,
    /** Of `kInterrupted`: what an earlier call had left behind was running. */
    kWasLeftover = 1 << 5,
    /** Of `kFreeze`: its copies are likely to get cells. */
    kExpectsCells = 1 << 6,
  };

  Kind kind;
  uint8_t flags = 0;
  /** From the sandbox: how long it has spun for the host since its last frame. */
  uint16_t spunMicroseconds = 0;
  /** The id of the call that it starts or answers. Of a log or a host call, that of the call whose code made it. */
  uint32_t call = 0;
  /** Of a host call. */
  uint32_t id = 0;
  /** Of a call: the most bytes that a `value` from the sandbox may have in it. Of a host call: its `stampOf`. */
  uint32_t size = 0;
  /** The receiver's link that is called. */
  uint32_t target = 0;
  /** The sandbox's new links in `value` have so many ids, from the first on. They wrap. */
  uint32_t firstLink = 0;
  uint32_t linkCount = 0;
  /** Of a call to a live sandbox, which tells its calls' times apart. Zero for no limit. */
  float cpuMs = 0;
  float blockMs = 0;
  /** Of a call: a longer log line is cut to this length, which is past its limit. */
  uint32_t longestLog = 0;
  std::string_view name{};
  std::string_view text{};
  Bytes value{};

  bool isCall() const { return kind >= kRun && kind <= kFreeze; }
  bool isForStream() const { return kind == kPull || kind == kCancel; }
};

}  // namespace bulkhead::ipc

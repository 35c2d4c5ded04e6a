#pragma once

#include <chrono>

#include "ipc/base/bytes.h"
#include "ipc/embedding/frame.enums.h"

namespace bulkhead::ipc {

/** How long a sandbox spins for a frame: enough for a host to wake, take an answer and make its next call. */
constexpr std::chrono::microseconds kSandboxSpin{100};

/** When a host call was sent, in microseconds. It wraps. */
inline uint32_t stampOf(std::chrono::steady_clock::time_point time) {
  return static_cast<uint32_t>(time.time_since_epoch() / std::chrono::microseconds(1));
}

/**
 * What a host and its sandbox say to each other. `name` and `text` are UTF-8. `value` is in V8's clone
 * format, with its header, and without embedder objects, shared buffers or transfers.
 *
 * The host starts one call at a time, and each is answered by one `kResult` or `kFailure`. A host call may
 * outlive the call that made it, and is answered all the same.
 */
struct Frame {
  /** frame.capnp describes each. */
  using Kind = FrameKind;
  using enum FrameKind;

  enum Flags : uint8_t {
    /** Of a host call: the script has been given a promise, and is not waiting for an answer. */
    kIsAsync = 1 << 0,
    /** Of a call's answer: the sandbox has had workers, so the host must ask for `usage` with `rest`. */
    kHasWorkers = 1 << 1,
    /** From the sandbox: it has been back to its event loop since its last frame. */
    kIsNewTurn = 1 << 2,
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
  std::string_view name{};
  std::string_view text{};
  Bytes value{};
};

}  // namespace bulkhead::ipc

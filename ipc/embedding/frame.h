#pragma once

#include <chrono>

#include "ipc/base/bytes.h"

namespace bulkhead::ipc {

/** How long a sandbox spins for a frame: enough for a host to wake, take an answer and make its next call. */
constexpr std::chrono::microseconds kSandboxSpin{100};

/**
 * What a host and its sandbox say to each other. `name` and `text` are UTF-8. `value` is in V8's clone
 * format, with its header, and without host objects, shared buffers or transfers.
 *
 * The host starts one call at a time, and each is answered by one `kResult` or `kFailure`. A host call may
 * outlive the call that made it, and is answered all the same.
 */
struct Frame {
  /** js-api/hosted/frames.ts has the same numbers. */
  enum Kind : uint8_t {
    // From the host.

    /**
     * The first frame, which has no answer. `value` is the array [functions, asyncFunctions, hasModules,
     * hasFetch, hostCalls]: two arrays of names, two booleans and a number.
     */
    kConfigure,
    /** A call: `name` is the file's name, `text` an async function's body, `value` an object of globals or empty. */
    kRun,
    /** A call: `name` is the file's name, and `text` a script or module. */
    kLoad,
    /** A call: `name` is the function's, and `value` the array of its arguments. */
    kCall,
    /** A template's last call. It fails, or else the supervisor says `frozen`. */
    kFreeze,
    /** The host call `id` has returned `value`, at once or after `kHostPending`. */
    kHostReturn,
    /** It has thrown. The script gets an error with this `name`, `text` as its message, and the fields of `value`. */
    kHostThrow,
    /** It has returned a promise. Not sent for one that has `kIsAsync`. */
    kHostPending,

    // From the sandbox.

    /** The call's `value`. */
    kResult,
    /**
     * The call threw: the error's `name`, and as `text` its message of `size` bytes and then its stack. If the
     * error is that of a `kHostThrow`, `id` is that host call's, and otherwise zero.
     *
     * `value` is empty, or else what was thrown, as [errors, last]. `errors` are the error and those causes of it
     * that are errors, each as a plain object of its name, message, stack and own fields. `last` is the cause of
     * the last of them, or with no errors what was thrown. It is absent if there is none, or it cannot cross.
     */
    kFailure,
    /** Calls the host function `name` with the array `value`. The `id` is above zero, and none in flight has it. */
    kHostCall,
    /** A host call that asks for the source of the module `name`: a string, or undefined if there is none. */
    kModuleCall,
    /**
     * A host call for one HTTP exchange, which follows no redirect. `value` is [method, url, headers, body],
     * and the answer [status, statusText, headers, body]. Headers are an array of [name, value], and a
     * body is a Uint8Array or null.
     */
    kFetchCall,
    /** `name` is log, info, debug, warn or error, and `text` has no final newline. */
    kLog,
  };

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
  /** Of a call: the most bytes that a `value` from the sandbox may have in it. */
  uint32_t size = 0;
  std::string_view name{};
  std::string_view text{};
  Bytes value{};
};

}  // namespace bulkhead::ipc

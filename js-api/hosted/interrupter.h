#pragma once

#include <deque>
#include <unordered_map>

#include "js-api/libnode/microtask_shelf.h"
#include "js-api/realm.h"

namespace bulkhead::js {

/**
 * Ends the code of calls that have been **stopped**, and no other. It has V8 terminate the running task, which no
 * `catch` or `finally` sees. It waits for a moment in the script's own code, so that the runtime is not left in the
 * middle of a change, and it keeps the microtasks that V8 would drop.
 */
class Interrupter {
 public:
  /** As `Standing` in frames.ts. */
  enum class Standing : uint8_t {
    kFine,
    /** Its timers and host calls are cancelled. What it has queued still runs, since shared objects may depend on that.
     */
    kStopped,
    /** It has had to be terminated again, so now that is dropped too. */
    kSilenced,
  };

  /** Where the process is. */
  enum class Place : uint8_t { kOutside, kAmongMicrotasks, kInScript, kInRuntime };

  explicit Interrupter(Realm& realm) : realm_(realm) {}

  void stop(uint32_t call);
  Standing standingOf(uint32_t call) const;
  bool isStopped(uint32_t call) const { return standingOf(call) != Standing::kFine; }

  Place place() const;
  /** To be asked again and again while waiting for a better moment. False once this task has gone on for too long. */
  bool isPatient();

  /** Terminates the running task. `Embedding::recover` follows, and must lead to `recover`. */
  void terminate(uint32_t call);
  void recover();

  /**
   * For a task in which a stopped call's I/O ends. The runtime goes on with that, since shared objects may depend on
   * it, but the call's own code is terminated when a promise resumes it. V8 tells only of an `await` that began under
   * this watch, so a loop gets one more round.
   */
  void watchResumptions();
  /** Promises are slower until this. */
  void stopWatching();

  /**
   * That call's code begins to run, or with zero nobody's. A stream or a port can keep a stopped call going in short
   * tasks that have no `await`. So while it takes more than its share of the time, each of them is terminated at once.
   */
  void enter(uint32_t call);

 private:
  struct Stopped {
    unsigned terminations = 0;
    /** The CPU time that it has used beyond its share, as of `enteredAt`. */
    Duration excess{};
    Clock::time_point enteredAt{};
  };

  void onPromise(v8::PromiseHookType type, v8::Local<v8::Promise> promise);

  Realm& realm_;
  /** The oldest are forgotten, and are then leftovers like any other. */
  std::unordered_map<uint32_t, Stopped> stopped_;
  std::deque<uint32_t> order_;
  libnode::MicrotaskShelf shelf_;

  /** The stopped call that was entered last, unless another has been since. */
  uint32_t running_ = 0;
  Duration runningSince_{};

  uint64_t patientTurn_ = UINT64_MAX;
  Duration patientSince_{};
  unsigned tries_ = 0;
  bool isWatching_ = false;
};

}  // namespace bulkhead::js

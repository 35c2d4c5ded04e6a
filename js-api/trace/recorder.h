#pragma once

#include "ipc/base/mapping.h"
#include "ipc/base/ring.h"
#include "ipc/context/vitals.h"
#include "ipc/debugging/trace_record.h"
#include "js-api/trace/reactions.h"

namespace bulkhead::js {

class Realm;

/** Writes what a context's loop does into its trace ring. A realm has one only under `--trace`. */
class Recorder {
 public:
  /** Stands for a callback's stay in a queue. Zero is none. */
  using Wait = uint32_t;

  /** Gives the realm a recorder, unless the supervisor has no memory for one. */
  static void install(Realm& realm);

  Recorder(Realm& realm, ipc::Mapping memory, uint64_t tab, uint64_t context);

  /** Does nothing inside a task. */
  void begin(ipc::Phase phase);
  void end();
  /**
   * For Node.js, which tells only where a callback begins. That is a new task, unless one of our I/O's has begun for
   * it. False if it is no task at all, because a script has called it.
   */
  bool beginAnew(ipc::Phase phase);
  /** Around a tick or a microtask. */
  void enter(ipc::Phase phase, Wait wait);
  void leave();
  /** The running callback is the one of `wait`, and is about to call `function`. Either may be missing. */
  void run(Wait wait, Value function = {});

  /** `details` are those of `kQueue`. */
  Wait queue(ipc::Phase phase, ipc::TraceRecord details);
  /** For I/O that the running code has asked for. */
  Wait queueIo(ipc::Phase phase, uint16_t flags = 0) {
    return queue(phase, {.flags = flags, .caller = places_.ofCaller()});
  }
  void drop(Wait wait);

  /** Gives the stamp that the message is to carry. */
  ipc::Stamp notePost();
  void noteReceipt(const ipc::Stamp& posting, uint16_t flags = 0);
  void noteOutput(ipc::Stream stream, std::string_view text);
  void noteSource(std::string name, std::string_view text);

  ipc::Stamp stamp() const;
  Places& places() { return places_; }
  Reactions& reactions() { return reactions_; }
  /** It gets the present time, unless it has one. */
  void write(ipc::TraceRecord record, std::string_view text = "");

 private:
  enum class State : uint8_t {
    kIdle,
    /** In a task of our I/O's in which Node.js has not begun a callback yet. */
    kInIo,
    kInTask,
    /** The same, once it has. */
    kInSharedTask,
    /** In a task of Node.js's, which lasts until something else begins. */
    kInNodesTask,
  };

  Realm& realm_;
  ipc::Mapping memory_;
  ipc::RingWriter ring_;
  uint64_t tab_;
  uint64_t context_;
  Places places_;
  Reactions reactions_;
  Wait lastWait_ = 0;
  State state_ = State::kIdle;
  bool isEntered_ = false;
};

}  // namespace bulkhead::js

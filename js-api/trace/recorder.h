#pragma once

#include "ipc/base/mapping.h"
#include "ipc/base/ring.h"
#include "ipc/debugging/trace_record.h"
#include "js-api/binding.h"

namespace bulkhead::js {

class Realm;

/** Writes a context's tasks into its trace ring. A realm has one only under `--trace`. */
class Recorder {
 public:
  /** Gives the realm a recorder, unless the supervisor has no memory for one. */
  static void install(Realm& realm);

  Recorder(Realm& realm, ipc::Mapping memory, uint64_t tab, uint64_t context);

  /** Does nothing inside a task. */
  void begin(ipc::Phase phase);
  void end();
  /** For Node.js, which tells only where a callback begins. It ends the last such task, but not one of our I/O's. */
  void beginAnew(ipc::Phase phase);

  /** The task is named after the first of the script's own functions that it is about to call. */
  void noteCallback(Value callback);
  /** Until then, or if it only resolves a promise, it goes by the place that asked for it. */
  void noteOrigin(std::string place);
  /** The innermost frame of the script's own. In a chain of the runtime's steps, the task's place. */
  std::string placeOfCaller() const;

  ipc::Stamp stamp() const;
  void noteCause(const ipc::Stamp& posting);

 private:
  void setPlace(std::string place);
  void write(const ipc::TraceRecord& record, std::string_view text = "");

  Realm& realm_;
  ipc::Mapping memory_;
  ipc::RingWriter ring_;
  uint64_t tab_;
  uint64_t context_;
  bool inTask_ = false;
  bool hasBegunAnew_ = false;
  bool named_ = false;
  std::string place_;
};

}  // namespace bulkhead::js

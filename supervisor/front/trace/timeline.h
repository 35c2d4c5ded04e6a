#pragma once

#include <optional>
#include <string>
#include <utility>

#include "ipc/debugging/trace_record.h"
#include "supervisor/base/outcome.h"

namespace bulkhead {

/**
 * Turns one context's records into events of the Trace Event Format, with no I/O. Whatever the records
 * say, the events are valid JSON, and the slices follow each other within the context's life.
 */
class Timeline {
 public:
  /** What all timelines of a trace share. */
  struct Trace {
    int64_t origin = 0;
    /** Whether a message can come from another tab. */
    bool sameOrigin = false;
    uint64_t lastArrow = 0;
  };

  struct Identity {
    uint64_t tab;
    uint64_t context;
    std::string name;
    /** Its script's path or URL. */
    std::string file;
  };

  /** Times are monotonic nanoseconds. */
  Timeline(Trace& trace, Identity identity, int64_t now);

  /** False if no context would write this. */
  bool add(Bytes record, int64_t now);
  void end(const Outcome& outcome, int64_t stoppedAt);

  /** From now on it has no tasks, other than one that never ends. */
  void mute();

  /** The events since the last call, each with a comma in front. */
  std::string takeEvents() { return std::exchange(events_, {}); }

 private:
  struct Task {
    int64_t start;
    ipc::Phase phase;
    std::string place{};
    std::optional<ipc::Stamp> cause{};
  };

  /** Leaves the event open for more fields. */
  void open(char type, std::string_view name, const ipc::Stamp& at);
  void addSlice(const Task& task, bool finished);
  void addArrow(const ipc::Stamp& from, int64_t to);
  ipc::Stamp here(int64_t time) const { return {.time = time, .tab = identity_.tab, .context = identity_.context}; }

  Trace& trace_;
  Identity identity_;
  int64_t latest_;
  std::optional<Task> task_;
  bool muted_ = false;
  std::string events_;
};

}  // namespace bulkhead

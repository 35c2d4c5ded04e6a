#pragma once

#include "supervisor/base/outcome.h"
#include "supervisor/front/trace/queues.h"

namespace bulkhead {

/**
 * Turns one context's records into events, with no I/O. Whatever the records say, the events are valid JSON of bounded
 * size, and the tasks follow each other within the context's life. No two steps have the same time.
 */
class Timeline {
 public:
  struct Identity {
    uint64_t tab;
    uint64_t context;
    std::string name;
    /** Its script's path or URL. */
    std::string file;
  };

  /** Times are monotonic nanoseconds. */
  Timeline(Trace& trace, Identity identity, int64_t now);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  /** False if no context would write this. */
  bool add(Bytes bytes, int64_t now);
  /** How many messages wait now. If the running task never ends, they never arrive. */
  void noteUnread(uint64_t messages, int64_t now);
  /** A slice is written at its end. This tells of a long task before that, for a file that is read or cut off early. */
  void noteRunning(int64_t now);
  void end(const Outcome& outcome, int64_t stoppedAt);

  /** The events since the last call, each with a comma in front. */
  std::string takeEvents() { return events_.take(); }
  /** About how much memory it takes for what the context has told it. */
  size_t bytes() const { return places_.bytes() + queues_.bytes(); }

 private:
  using Record = ipc::TraceRecord;
  using Place = Places::Place;

  /** What there was no room for. */
  struct LeftOut {
    uint64_t callbacks = 0;
    uint64_t writes = 0;
    /** Messages that were posted or read, and callbacks that were cleared. */
    uint64_t others = 0;

    void describe(Events& events) const;
  };

  struct Callback {
    int64_t start;
    ipc::Phase phase;
    bool isShown;
    Queues::Lengths waiting;
    const Place* place = nullptr;
    std::optional<Wait> wait{};
    /** For a message's task. */
    std::optional<ipc::Stamp> posting{};
    /** The rest is for a task. */
    uint64_t unread = 0;
    int64_t unreadSince = 0;
    /** How long it had run when the trace last said so. */
    int64_t toldDuration = 0;
    size_t steps = 0;
    LeftOut leftOut{};
  };

  /** Tasks that there was no room for, one after another. */
  struct Stretch {
    int64_t start;
    int64_t end = 0;
    int64_t busy = 0;
    uint64_t tasks = 0;
    LeftOut leftOut{};
  };

  /** Null between tasks. */
  Callback* running();
  /** Whether the task has room for another step. If not, it is counted as `what`. */
  bool admit(uint64_t LeftOut::* what);

  bool isFirstScript(const Callback& task) const { return task.phase == ipc::Phase::kScript && !hasRunScript_; }
  void beginTask(ipc::Phase phase);
  void endTask(bool isFinished);
  void enter(ipc::Phase phase, uint32_t wait);
  void leave(bool isFinished);
  void run(uint32_t wait);
  /** The first function of the script's that a callback is seen to call is its place. */
  void name(const Place* place);
  void queue(const Record& record);
  void drop(uint32_t wait, const Place* caller);
  void receive(const Record& record);
  void post(const Place* caller);
  void print(std::string_view text, bool isErr, const Place* caller);

  void noteDelay(const Wait& wait);
  /** Whether it is worth a slice when room is short. That goes by the context's age, so there are few in any run. */
  bool isLong(int64_t since, int64_t until) const;
  void sumUp(const Callback& task);
  void endStretch();
  void addSlice(const Callback& callback, bool isFinished);
  /** For one that has not run: `fate` is "cleared" or "waiting". Leaves the event open. */
  void openUnrun(const Wait& wait, std::string_view fate);
  void addStop(const Outcome& outcome, uint64_t unread);

  Trace& trace_;
  Identity identity_;
  Events events_;
  Places places_{events_};
  Queues queues_;
  int64_t born_;
  int64_t latest_;
  std::optional<Callback> task_;
  /** A tick or microtask of that task. */
  std::optional<Callback> step_;
  std::optional<Stretch> stretch_;
  bool hasRunScript_ = false;
  /** The last write to stderr that has a stack. */
  std::string lastReport_;

  uint64_t tasks_ = 0;
  int64_t longestTask_ = 0;
  int64_t worstDelay_ = 0;
  int64_t lastTaskEnd_ = 0;
  /** Since when tasks have followed each other with no pause. */
  int64_t busySince_ = 0;
};

}  // namespace bulkhead

#pragma once

#include <list>

#include "ipc/base/mapping.h"
#include "ipc/base/ring.h"
#include "supervisor/base/account.h"
#include "supervisor/base/alarm.h"
#include "supervisor/front/trace/timeline.h"
#include "supervisor/front/trace/trace_file.h"

namespace bulkhead {

class Context;
class Supervisor;
class Track;

/** `--trace`: reads the rings of all contexts into one file. It must outlive their ends. */
class Tracer {
 public:
  Tracer(Supervisor& supervisor, int fd, const TraceForm& form, bool sameOrigin);

  /** Null if the trace has no room for another context. */
  std::unique_ptr<Track> follow(Context& context);

  /** Once all contexts have ended. Gives the errno of a write that failed, or zero. */
  kj::Promise<int> close();

 private:
  friend class Track;

  void sweep();

  TraceFile file_;
  Trace trace_;
  size_t contexts_ = 0;
  std::list<Track*> tracks_;
  Alarm sweep_;
};

/** One context's part in the trace. */
class Track {
 public:
  Track(Tracer& tracer, Context& context);
  ~Track();
  KJ_DISALLOW_COPY_AND_MOVE(Track);

  /** The memory of its ring, for the context. Null if the machine has none. */
  kj::AutoCloseFd open();
  /** Reads the ring, once the file has room. */
  kj::Promise<void> flush();
  void end(const Outcome& outcome);

 private:
  friend class Tracer;

  void read();
  void lookAtTask();
  void publish();

  Tracer& tracer_;
  Context& context_;
  std::list<Track*>::iterator place_;
  Timeline timeline_;
  Charge charge_;
  ipc::Mapping memory_;
  std::optional<ipc::RingReader> ring_;
};

}  // namespace bulkhead

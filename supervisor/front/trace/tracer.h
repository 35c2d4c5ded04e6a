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
  Tracer(Supervisor& supervisor, int fd, bool sameOrigin);

  /** Once all contexts have ended. Gives the errno of a write that failed, or zero. */
  kj::Promise<int> close() { return file_.close(); }

 private:
  friend class Track;

  void sweep();

  TraceFile file_;
  Timeline::Trace trace_;
  size_t bytes_ = 0;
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
  void publish();

  Tracer& tracer_;
  Context& context_;
  std::list<Track*>::iterator place_;
  Timeline timeline_;
  size_t bytes_ = 0;
  Charge charge_;
  ipc::Mapping memory_;
  std::optional<ipc::RingReader> ring_;
};

}  // namespace bulkhead

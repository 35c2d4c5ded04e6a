#pragma once

#include "ipc/context/supervisor.capnp.h"
#include "supervisor/base/outcome.h"

namespace bulkhead {

class Caller;

/** All that a context knows of `--trace` and `--inspect`. It has none without them. */
class DebugHooks {
 public:
  virtual ~DebugHooks() = default;

  virtual void completeJob(wire::Job::Builder job) const = 0;
  /** Serves debugging.capnp, for as long as the connection of `caller` lasts. */
  virtual kj::Own<capnp::Capability::Server> serve(Caller& caller) = 0;
  virtual bool isPaused() const = 0;
  /** The process's CPU time, less what it has used while it was paused. */
  virtual Duration withoutPauses(Duration cpu) const = 0;
  virtual void onEnd(const Outcome& outcome) = 0;
};

}  // namespace bulkhead

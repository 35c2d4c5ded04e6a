#pragma once

#include <kj/function.h>

#include "ipc/context/supervisor.capnp.h"

struct uv_loop_s;

namespace bulkhead::js {

/** All that the code for both kinds of context knows of Node.js. A realm of the web kind has none. */
class RealNode {
 public:
  virtual ~RealNode() = default;

  /** Node.js is tied to one loop from the zygote on, so each fork takes that over. */
  virtual uv_loop_s& loop() = 0;

  /** Runs script as Node.js runs a callback: its ticks and microtasks wait until that is over, and then follow. */
  virtual void runAsCallback(kj::FunctionParam<void()> body) = 0;
  /** Runs any that still wait. */
  virtual void runTicks() = 0;

  /** For the zygote: loads the next of the modules that most scripts need. False if there was none. */
  virtual bool loadAhead() = 0;

  /** Replaces all that Node.js has kept of the process that this one is a fork of. */
  virtual void takeJob(wire::Job::Reader job) = 0;
  /** For a template: uses up what its forks must not share. */
  virtual void prepareToFork() = 0;
};

}  // namespace bulkhead::js

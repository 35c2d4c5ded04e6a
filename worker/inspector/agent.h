#pragma once

#include <memory>

#include "ipc/context/supervisor.capnp.h"
#include "js-api/realm.h"

namespace bulkhead {

/** A context's side of `--inspect`: it passes the debuggers' commands to V8's inspector, and the answers back. */
class Agent {
 public:
  /** Before any of the script is compiled. */
  static std::unique_ptr<Agent> create(js::Realm& realm, wire::Job::Reader job);
  virtual ~Agent() = default;

  /** Wherever script may run: between tasks, or in an interrupt. */
  virtual void serve() = 0;

  /** Whether a profile or a timeout needs the script to be interrupted. Signal-safe. */
  virtual bool wantsInterrupt() = 0;
};

}  // namespace bulkhead

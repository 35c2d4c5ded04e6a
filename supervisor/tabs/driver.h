#pragma once

#include "ipc/context/supervisor.capnp.h"
#include "supervisor/limits/footprint.h"
#include "supervisor/limits/time_meter.h"
#include "supervisor/process/zygote.h"

namespace bulkhead {

class Caller;
class Context;

/**
 * What gives a context its process and its work. This class is the usual case: a fork of the zygote, which runs a
 * script. A host program's sandbox overrides it, and that is all that the tabs know of embedding.
 */
class Driver {
 public:
  virtual ~Driver() = default;

  virtual kj::Promise<Forked> takeProcess(Context& context);
  virtual Lineage lineage() const { return {}; }
  /** The context has its process. */
  virtual void onRunning() {}
  /** Says in the answer to `ready` what the context is to be. */
  virtual void completeJob(const Context& context, Caller& caller, uint64_t receipt,
                           wire::Supervisor::ReadyResults::Builder answer);
  virtual std::optional<Stint> presentStint(const Context& context) const;

  // These serve calls that are a violation for a script to make.

  virtual void haltWorkers();
  /** Throws std::system_error. */
  virtual void freeze(Context& context, Caller& caller, uint64_t receipt, wire::Handed::Builder answer);

  /** Whether the process is to live on once it has hung up. It is then given to `keep`. */
  virtual bool keepsProcess() const { return false; }
  virtual void keep(std::unique_ptr<Process> /*process*/) {}
};

}  // namespace bulkhead

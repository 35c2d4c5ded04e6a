#pragma once

#include <array>

#include "supervisor/limits/time_meter.h"
#include "supervisor/process/zygote.h"

namespace bulkhead {

class Context;

/** What makes a tab the sandbox of a host program, in place of a script. It outlives the tab. */
class Embedding {
 public:
  virtual ~Embedding() = default;

  virtual bool isTemplate() const = 0;

  /** For the tab's own context. */
  virtual kj::Promise<Forked> takeProcess() = 0;
  /** About how much of that process's memory is its template's. */
  virtual int64_t inheritedBytes() const = 0;
  /** Once: that process's end of the channel to the host, as the memory and the doorbell. */
  virtual std::array<kj::AutoCloseFd, 2> takeChannel() = 0;

  /** For each context of the tab. */
  virtual void onRunning(Context& context) = 0;
  virtual std::optional<Stint> presentCall() const = 0;

  /** Halts the workers, or lets them go on. */
  virtual void setResting(bool resting) = 0;
  virtual bool isResting() const = 0;

  /** Returns a template's end of the socket on which it is to serve forks. Throws std::system_error. */
  virtual kj::AutoCloseFd beginFreezing() = 0;
  virtual bool isFreezing() const = 0;
  /** It has hung up after `beginFreezing`, and is no context any more. */
  virtual void onFrozen(std::unique_ptr<Process> process) = 0;
};

}  // namespace bulkhead

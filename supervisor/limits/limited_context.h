#pragma once

#include <vector>

#include "supervisor/base/limits.h"
#include "supervisor/base/outcome.h"

namespace bulkhead {

class ContextMemory;
class Process;

/** Looking at a process is reading a file, and so many contexts are a fair sample of their tab. */
constexpr size_t kMembersLookedAt = 64;

/** A context, as the code that enforces its limits sees it. */
class LimitedContext {
 public:
  virtual ~LimitedContext() = default;

  /** Null until it has one. */
  virtual Process* process() const = 0;
  virtual bool isRunning() const = 0;
  /** Whether its reason is settled. */
  virtual bool isStopping() const = 0;
  /** Ends it and its workers within milliseconds. The first reason given is the one that counts. */
  virtual void stop(Reason reason, std::string error) = 0;
  /** Ends `what` happened with the name under which its user can change the limit. */
  virtual std::string blame(Limit limit, std::string_view what) const = 0;

  /** It and all the workers below it. */
  virtual std::vector<LimitedContext*> members() = 0;
  /** How many contexts of its tab are not stopping. */
  virtual size_t contextsInTab() const = 0;

  virtual ContextMemory& memory() = 0;
  virtual const ContextMemory& memory() const = 0;

  /** Without what it used while a debugger had paused it. */
  virtual Duration cpuTime() const = 0;
  /** With its workers, ended ones included, and the supervisor's work for them all. */
  virtual Duration familyCpuTime() = 0;
  /** How long it and its workers have waited for a process or a core. Waits that may have overlapped count once. */
  virtual Duration familyWaitTime() = 0;
  /** How long a debugger has paused any context of its tab. */
  virtual Duration pausedTime() const = 0;
  /** How long its tab has waited for a busy host to take its output, or only for other tabs to speak. */
  virtual Duration heldUpTime() const = 0;
};

}  // namespace bulkhead

#pragma once

#include "js-api/hosted/guest.h"
#include "worker/context_process.h"

namespace bulkhead {

/** The job of a sandbox or a template: it serves a host's calls. A template's forks inherit it. */
class SandboxJob {
 public:
  explicit SandboxJob(ContextProcess& process);

  void rehearse() { guest_.rehearse(); }
  /** `channel` holds the memory and the doorbell of the way to the host. */
  void connect(wire::Job::Reader job, std::vector<kj::AutoCloseFd> channel);
  /** A sandbox exits in here. A template freezes in here, and this returns in each of its forks. */
  void serve();

 private:
  /** The socket on which to serve forks. Null, with the call failed, if it holds what forks could not share. */
  kj::AutoCloseFd askToFreeze();

  ContextProcess& process_;
  js::Guest guest_;
};

}  // namespace bulkhead

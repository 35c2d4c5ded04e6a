#pragma once

#include "ipc/debugging/debugging.capnp.h"
#include "supervisor/services/rpc/caller.h"

namespace bulkhead {

/** Checks one context's calls of debugging.capnp. What they mean is up to its Track and its Target. */
class DebuggingService final : public wire::Debugging::Server {
 public:
  explicit DebuggingService(Caller& caller) : caller_(caller) {}

 private:
  kj::Promise<void> openTrace(OpenTraceContext call) override;
  kj::Promise<void> flushTrace(FlushTraceContext call) override;
  kj::Promise<void> takeCommands(TakeCommandsContext call) override;
  kj::Promise<void> send(SendContext call) override;

  Caller& caller_;
  bool sending_ = false;
  bool flushing_ = false;
};

}  // namespace bulkhead

#pragma once

#include <kj/common.h>

#include <memory>

#include "ipc/context/protocol.h"
#include "ipc/context/vitals.h"

namespace bulkhead {

class Context;
class Process;

/** Serves supervisor.capnp to one context, and calls its `onDisconnect` once when that is over. */
class Connection {
 public:
  Connection(const Process& process, Context& context);
  ~Connection();
  KJ_DISALLOW_COPY_AND_MOVE(Connection);

  /** Whether each side has received all the calls and long-awaited answers that the other sent. */
  bool agreesWith(const ipc::Vitals& vitals) const;

  uint64_t callsServed() const;
  /** Whether the socket, or our buffer, may hold a call that has not been served. */
  bool hasUnreadInput() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bulkhead

#pragma once

#include <kj/async-unix.h>

#include <memory>

#include "ipc/context/protocol.h"
#include "ipc/context/vitals.h"

namespace bulkhead {

class Context;

/** Serves supervisor.capnp to one context, and calls its `onDisconnect` once when that is over. */
class Connection {
 public:
  static constexpr ipc::PortId kOwnerPort = 0;

  Connection(kj::UnixEventPort& events, int socket, Context& context);
  ~Connection();
  KJ_DISALLOW_COPY_AND_MOVE(Connection);

  /** Whether each side has received all the calls and long-awaited answers that the other sent. */
  bool agreesWith(const ipc::Vitals& vitals) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bulkhead

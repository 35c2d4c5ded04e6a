#pragma once

#include <functional>

#include "ipc/context/failure.h"
#include "ipc/context/socket_stream.h"
#include "ipc/context/supervisor.capnp.h"
#include "supervisor/services/ports/port_table.h"
#include "supervisor/services/rpc/tab_resources.h"

namespace bulkhead {

/** Throws Violation if it is longer than a path, URL or name may be. */
std::string decodeName(capnp::Text::Reader text);

/** As `Caller::explain`, for any thread. */
std::string explain(std::string reason, bool isHosted);

/** The supervisor's side of the counts that a context keeps in its vitals. */
struct Traffic {
  uint64_t calls = 0;
  uint64_t answers = 0;
  /** Connections that are being made, each of which is a call that may wait. */
  size_t connecting = 0;
};

/** The context at the other end of a connection, as the services that answer its calls see it. */
class Caller {
 public:
  struct Identity {
    pid_t pid;
    std::shared_ptr<const Permissions> permissions;
    /** For what is held on its behalf. */
    std::shared_ptr<Account> account;
    files::Stdin input;
    /** It is a template. */
    bool willFork = false;
  };

  Caller(Identity identity, TabResources& tab, const PortTable& portTable, ipc::SocketStream& stream, Traffic& traffic)
      : identity(std::move(identity)), tab(tab), traffic(traffic), portTable_(portTable), stream_(stream) {}

  /** For a call that a context always waits for, so that it never has two of them open. */
  kj::Promise<void> exclusively(bool& busy, const std::function<kj::Promise<void>()>& work);

  /** Comes first in each call that may hand descriptors over. Returns the receipt for its answer. */
  uint64_t renewReceipt(uint64_t quoted);

  /** Sends descriptors beside the answer. `owner` keeps them open until then. */
  void hand(std::vector<int> descriptors, std::shared_ptr<const void> owner);

  /** Lets the process hold a descriptor for each piece of memory, socket and file that it has, and few more. */
  void limitDescriptors();
  /** A lower limit closes nothing. */
  bool holdsTooManyDescriptors() const;

  /** Refusals name the command line's options. For a host program's tab, this puts the host's own in their place. */
  std::string explain(std::string reason) const { return bulkhead::explain(std::move(reason), tab.isHosted); }
  void report(ipc::Failure failure, wire::Failure::Builder out) const;

  const Identity identity;
  TabResources& tab;
  Traffic& traffic;
  size_t socketPlaces = 0;
  size_t openFiles = 0;

 private:
  const PortTable& portTable_;
  ipc::SocketStream& stream_;
  uint64_t receipt_ = 0;
  size_t descriptorLimit_ = 0;
};

}  // namespace bulkhead

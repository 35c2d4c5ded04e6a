#pragma once

#include <functional>

#include "ipc/context/failure.h"
#include "ipc/context/socket_stream.h"
#include "ipc/context/supervisor.capnp.h"

namespace bulkhead {

class Context;

/** The supervisor's side of the counts that a context keeps in its vitals. */
struct Traffic {
  uint64_t calls = 0;
  uint64_t answers = 0;
  /** Connections that are being made, each of which is a call that may wait. */
  size_t connecting = 0;
};

/** What the servers on one context's connection have in common. */
class Caller {
 public:
  Caller(Context& context, ipc::SocketStream& stream, Traffic& traffic)
      : context(context), traffic(traffic), stream_(stream) {}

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

  /** Refusals name the command line's options. For the tab of a host program, this adds the host's own. */
  std::string explain(std::string reason) const;
  void report(ipc::Failure failure, wire::Failure::Builder out) const;

  Context& context;
  Traffic& traffic;
  size_t socketPlaces = 0;
  size_t openFiles = 0;

 private:
  ipc::SocketStream& stream_;
  uint64_t receipt_ = 0;
  size_t descriptorLimit_ = 0;
};

}  // namespace bulkhead

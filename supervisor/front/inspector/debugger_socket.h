#pragma once

#include <kj/compat/http.h>

#include <deque>

#include "supervisor/front/inspector/attachment.h"

namespace bulkhead {

/** Carries one attachment over a WebSocket. */
class DebuggerSocket {
 public:
  DebuggerSocket(kj::Own<kj::WebSocket> socket, Target& target);

  /** Settles when the debugger or the target has gone. */
  kj::Promise<void> run();

 private:
  struct Outgoing {
    std::string text;
    kj::Own<kj::PromiseFulfiller<void>> sent;
  };

  kj::Promise<void> send(std::string message);
  void close();
  kj::Promise<void> readAll();
  kj::Promise<void> writeAll();

  kj::Own<kj::WebSocket> socket_;
  std::deque<Outgoing> queue_;
  size_t queuedBytes_ = 0;
  bool closing_ = false;
  kj::PromiseFulfillerPair<void> hasWork_ = kj::newPromiseAndFulfiller<void>();
  kj::PromiseFulfillerPair<void> overflow_ = kj::newPromiseAndFulfiller<void>();
  Attachment attachment_;
};

}  // namespace bulkhead

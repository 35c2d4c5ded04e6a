#pragma once

#include <capnp/message.h>
#include <kj/async-unix.h>

#include <vector>

#include "ipc/base/packet_socket.h"
#include "supervisor/base/alarm.h"

namespace bulkhead {

/** A host's packet socket on the supervisor's loop. It stops reading from a host that does not read. */
class ClientSocket {
 public:
  using Descriptors = ipc::PacketSocket::Descriptors;

  struct Listener {
    /** If it throws, the peer is dropped. */
    std::function<void(capnp::MessageReader&, Descriptors)> received;
    /** Called once. Must not destroy the socket from inside the call. */
    std::function<void()> ended;
  };

  ClientSocket(kj::UnixEventPort& events, kj::AutoCloseFd socket, Listener listener);
  ~ClientSocket();
  KJ_DISALLOW_COPY_AND_MOVE(ClientSocket);

  void send(capnp::MessageBuilder& message, Descriptors descriptors = {});

  /** For senders that can wait. */
  bool isFull() const;
  kj::Promise<void> whenRoom();

 private:
  void read();
  /** After each attempt to send. */
  void watchBacklog();
  void end();

  ipc::PacketSocket socket_;
  Listener listener_;
  kj::UnixEventPort::FdObserver observer_;
  bool waitsToRead_ = false;
  bool hasEnded_ = false;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiters_;
  Alarm read_;
  Alarm flush_;
  kj::Maybe<kj::Promise<void>> readable_;
  kj::Maybe<kj::Promise<void>> writable_;
};

}  // namespace bulkhead

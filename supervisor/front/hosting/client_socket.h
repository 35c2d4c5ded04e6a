#pragma once

#include <capnp/message.h>
#include <kj/async-unix.h>

#include <deque>
#include <vector>

#include "supervisor/base/alarm.h"

namespace bulkhead {

/** Cap'n Proto messages with descriptors, one to a packet. It never blocks, and stops reading from a peer that does. */
class ClientSocket {
 public:
  using Descriptors = std::vector<kj::AutoCloseFd>;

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
  struct Packet {
    kj::Array<capnp::word> words;
    Descriptors descriptors;
  };

  void read();
  void flush();
  void end();

  kj::AutoCloseFd socket_;
  Listener listener_;
  kj::UnixEventPort::FdObserver observer_;
  std::deque<Packet> outbox_;
  size_t unsentBytes_ = 0;
  bool waitsToRead_ = false;
  bool hasEnded_ = false;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiters_;
  Alarm read_;
  Alarm flush_;
  kj::Maybe<kj::Promise<void>> readable_;
  kj::Maybe<kj::Promise<void>> writable_;
};

}  // namespace bulkhead

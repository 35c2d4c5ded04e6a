#pragma once

#include <capnp/message.h>
#include <kj/io.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace bulkhead::ipc {

/**
 * Cap'n Proto messages with descriptors, one to a packet of a SOCK_SEQPACKET socket. It never blocks, and belongs
 * to no event loop: what cannot be sent now is kept in order, and `backlog` says when to try again. One thread may
 * receive while another sends.
 */
class PacketSocket {
 public:
  using Descriptors = std::vector<kj::AutoCloseFd>;
  /** Called when its packet's turn has come, so that a long queue holds no descriptors. Nothing drops the packet. */
  using Attach = std::move_only_function<std::optional<Descriptors>()>;

  /** What `flush` is waiting for. */
  enum class Backlog : uint8_t {
    kNone,
    /** The socket becomes writable. */
    kRoom,
    /** The user has too many descriptors in flight, or the kernel is short of memory. Nothing tells when that ends. */
    kTime,
  };

  struct Received {
    /** It lasts until the next `receive`. */
    kj::Own<capnp::MessageReader> message;
    Descriptors descriptors;
  };

  /** A longer packet than `maxBytes` arrives cut short. */
  PacketSocket(kj::AutoCloseFd socket, size_t maxBytes) : socket_(kj::mv(socket)), maxBytes_(maxBytes) {}

  int descriptor() const { return socket_; }
  void close() { socket_ = nullptr; }

  /** If the peer has gone, the packet is dropped, and `receive` finds that out. */
  void send(kj::Array<capnp::word> message, Attach attach = nullptr);
  void flush();
  Backlog backlog() const { return backlog_; }
  size_t unsentBytes() const { return unsentBytes_; }

  /** Nothing if none has come. Throws std::system_error at the end, and kj::Exception for what is no message. */
  std::optional<Received> receive();

 private:
  struct Packet {
    kj::Array<capnp::word> words;
    Attach attach;
    std::optional<Descriptors> descriptors;
  };

  Backlog trySend(Packet& packet);

  kj::AutoCloseFd socket_;
  size_t maxBytes_;
  std::unique_ptr<uint64_t[]> inbox_;
  std::deque<Packet> outbox_;
  size_t unsentBytes_ = 0;
  Backlog backlog_ = Backlog::kNone;
};

}  // namespace bulkhead::ipc

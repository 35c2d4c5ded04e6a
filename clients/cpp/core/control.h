#pragma once

#include <deque>
#include <mutex>

#include "clients/cpp/core/packets.h"
#include "ipc/base/packet_socket.h"

namespace bulkhead::core {

/** The packet socket to the supervisor, for all of a host's threads. */
class Control {
 public:
  using Backlog = ipc::PacketSocket::Backlog;

  explicit Control(kj::AutoCloseFd socket);

  int descriptor() const { return socket_.descriptor(); }
  Backlog backlog() const { return backlog_; }
  void close() { socket_.close(); }

  /** Any thread may call these two. */
  void send(Packet packet);
  void flush();

  /**
   * For one thread at a time. The event lasts until the next. Throws std::runtime_error when the supervisor
   * is gone or makes no sense.
   */
  std::optional<Event> receive();

 private:
  std::optional<ipc::PacketSocket::Descriptors> makeFiles(const Packet& packet);
  void noteBacklog();
  std::optional<Event> takeRefusal();

  ipc::PacketSocket socket_;

  std::mutex mutex_;
  /** Our own, for packets whose memfds could not be made. */
  std::deque<Event> refusals_;
  std::atomic<Backlog> backlog_ = Backlog::kNone;
};

}  // namespace bulkhead::core

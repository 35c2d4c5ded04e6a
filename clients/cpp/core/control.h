#pragma once

#include <deque>
#include <mutex>

#include "clients/cpp/core/packets.h"

namespace bulkhead::core {

/** The socket to the supervisor. It never blocks: what cannot be sent now is kept, in order. */
class Control {
 public:
  /** What `flush` is waiting for. */
  enum class Backlog : uint8_t {
    kNone,
    kRoom,
    /** Something that no descriptor tells of, so it has to be tried again in a while. */
    kTime,
  };

  explicit Control(kj::AutoCloseFd socket);

  int descriptor() const { return socket_; }
  Backlog backlog() const { return backlog_; }
  void close() { socket_ = nullptr; }

  /** Any thread may call these two. */
  void send(Packet packet);
  void flush();

  /**
   * For one thread at a time. The event lasts until the next. Throws std::runtime_error when the supervisor
   * is gone or makes no sense.
   */
  std::optional<Event> receive();

 private:
  Backlog trySend(const Packet& packet);
  void sendQueued();
  std::optional<Event> takeRefusal();

  kj::AutoCloseFd socket_;
  std::unique_ptr<uint64_t[]> inbox_;

  std::mutex mutex_;
  std::deque<Packet> queued_;
  /** Our own, for packets whose memfds could not be made. */
  std::deque<Event> refusals_;
  std::atomic<Backlog> backlog_ = Backlog::kNone;
};

}  // namespace bulkhead::core

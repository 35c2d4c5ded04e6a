#pragma once

#include <kj/async-io.h>
#include <kj/async-unix.h>
#include <kj/debug.h>
#include <sys/socket.h>

#include <cerrno>

namespace bulkhead {

/** A non-blocking socket as a KJ stream. KJ's own comes only with an event loop of its own making. */
class SocketIo final : public kj::AsyncIoStream {
  using Observer = kj::UnixEventPort::FdObserver;

 public:
  SocketIo(kj::UnixEventPort& events, kj::AutoCloseFd socket)
      : socket_(kj::mv(socket)), observer_(events, socket_, Observer::OBSERVE_READ_WRITE), timer_(events.getTimer()) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    // By way of the timer, so that a peer that always has more cannot keep the loop to itself.
    return timer_.afterDelay(0 * kj::NANOSECONDS).then([=, this] {
      return readOn({static_cast<kj::byte*>(buffer), most}, least, 0);
    });
  }

  kj::Promise<void> write(const void* buffer, size_t size) override {
    const ssize_t count = send(socket_, buffer, size, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return KJ_EXCEPTION(DISCONNECTED, "the peer has gone");
    const size_t done = count < 0 ? 0 : count;
    if (done == size) return kj::READY_NOW;
    return observer_.whenBecomesWritable().then(
        [=, this] { return write(static_cast<const kj::byte*>(buffer) + done, size - done); });
  }

  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    if (pieces.size() == 0) return kj::READY_NOW;
    return write(pieces[0].begin(), pieces[0].size()).then([=, this] { return write(pieces.slice(1, pieces.size())); });
  }

  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override { shutdown(socket_, SHUT_WR); }
  void abortRead() override { shutdown(socket_, SHUT_RD); }

 private:
  kj::Promise<size_t> readOn(kj::ArrayPtr<kj::byte> buffer, size_t least, size_t done) {
    while (done < least) {
      const ssize_t count = recv(socket_, buffer.begin() + done, buffer.size() - done, 0);
      if (count < 0 && errno == EAGAIN) {
        return observer_.whenBecomesReadable().then([=, this] { return readOn(buffer, least, done); });
      }
      if (count <= 0) break;
      done += count;
    }
    return done;
  }

  kj::AutoCloseFd socket_;
  Observer observer_;
  kj::Timer& timer_;
};

}  // namespace bulkhead

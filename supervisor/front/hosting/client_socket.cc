#include "supervisor/front/hosting/client_socket.h"

#include <capnp/serialize.h>
#include <sys/socket.h>

#include <utility>

#include "ipc/embedding/protocol.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
using Backlog = ipc::PacketSocket::Backlog;

/** After this many, other work gets its turn. */
constexpr int kPacketsInOneTurn = 32;
constexpr size_t kFullBytes = 1 * kMiB;
/** Each request adds a small answer, so this is only reached by a peer that asks and never reads. */
constexpr size_t kOverflowBytes = 16 * kMiB;

}  // namespace

ClientSocket::ClientSocket(kj::UnixEventPort& events, kj::AutoCloseFd socket, Listener listener)
    : socket_(kj::mv(socket), ipc::kMaxPacketBytes),
      listener_(std::move(listener)),
      observer_(events, socket_.descriptor(), kj::UnixEventPort::FdObserver::OBSERVE_READ_WRITE),
      read_(events.getTimer(), [this] { read(); }),
      flush_(events.getTimer(), [this] {
        socket_.flush();
        watchBacklog();
      }) {
  read_.setNow();
}

ClientSocket::~ClientSocket() {
  for (auto& waiter : waiters_) waiter->fulfill();
}

void ClientSocket::read() {
  for (int i = 0; i < kPacketsInOneTurn; i++) {
    waitsToRead_ = socket_.unsentBytes() > kOverflowBytes;
    if (waitsToRead_ || hasEnded_) return;
    try {
      auto packet = socket_.receive();
      if (!packet) {
        readable_ = observer_.whenBecomesReadable().then([this] { read_.setNow(); }).eagerlyEvaluate(nullptr);
        return;
      }
      listener_.received(*packet->message, std::move(packet->descriptors));
    } catch (const kj::Exception&) {
      return end();
    } catch (const std::runtime_error&) {
      return end();
    }
  }
  read_.setIn(0ms);
}

void ClientSocket::send(capnp::MessageBuilder& message, Descriptors descriptors) {
  if (hasEnded_) return;
  const bool wasIdle = socket_.backlog() == Backlog::kNone;
  socket_.send(capnp::messageToFlatArray(message),
               [descriptors = std::move(descriptors)]() mutable { return std::optional(std::move(descriptors)); });
  if (wasIdle) watchBacklog();
}

void ClientSocket::watchBacklog() {
  if (socket_.backlog() == Backlog::kRoom) {
    writable_ = observer_.whenBecomesWritable().then([this] { flush_.setNow(); }).eagerlyEvaluate(nullptr);
  } else if (socket_.backlog() == Backlog::kTime) {
    flush_.setIn(1ms);
  }
  if (isFull()) return;
  for (auto& waiter : std::exchange(waiters_, {})) waiter->fulfill();
  if (waitsToRead_) read_.setNow();
}

bool ClientSocket::isFull() const { return socket_.unsentBytes() > kFullBytes; }

kj::Promise<void> ClientSocket::whenRoom() {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiters_.push_back(kj::mv(fulfiller));
  return kj::mv(promise);
}

void ClientSocket::end() {
  hasEnded_ = true;
  listener_.ended();
}

}  // namespace bulkhead

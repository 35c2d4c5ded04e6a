#include "supervisor/front/hosting/client_socket.h"

#include <capnp/serialize.h>
#include <sys/socket.h>

#include <utility>

#include "ipc/base/descriptors.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** After this many, other work gets its turn. */
constexpr int kPacketsInOneTurn = 32;
constexpr size_t kFullBytes = 1 * kMiB;
/** Each request adds a small answer, so this is only reached by a peer that asks and never reads. */
constexpr size_t kOverflowBytes = 16 * kMiB;

}  // namespace

ClientSocket::ClientSocket(kj::UnixEventPort& events, kj::AutoCloseFd socket, Listener listener)
    : socket_(kj::mv(socket)),
      listener_(std::move(listener)),
      observer_(events, socket_, kj::UnixEventPort::FdObserver::OBSERVE_READ_WRITE),
      read_(events.getTimer(), [this] { read(); }),
      flush_(events.getTimer(), [this] { flush(); }) {
  read_.setNow();
}

ClientSocket::~ClientSocket() {
  for (auto& waiter : waiters_) waiter->fulfill();
}

void ClientSocket::read() {
  static std::array<capnp::word, ipc::kMaxPacketBytes / sizeof(capnp::word)> buffer;
  for (int i = 0; i < kPacketsInOneTurn; i++) {
    waitsToRead_ = unsentBytes_ > kOverflowBytes;
    if (waitsToRead_ || hasEnded_) return;
    Descriptors descriptors;
    const ssize_t received = ipc::receiveWithDescriptors(socket_, mutableBytesOf(buffer), descriptors, MSG_DONTWAIT);
    if (received < 0 && errno == EAGAIN) {
      readable_ = observer_.whenBecomesReadable().then([this] { read_.setNow(); }).eagerlyEvaluate(nullptr);
      return;
    }
    if (received <= 0) return end();
    try {
      capnp::FlatArrayMessageReader message(kj::arrayPtr(buffer.data(), received / sizeof(capnp::word)),
                                            {.traversalLimitInWords = 4 * buffer.size()});
      listener_.received(message, std::move(descriptors));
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
  outbox_.push_back({.words = capnp::messageToFlatArray(message), .descriptors = std::move(descriptors)});
  unsentBytes_ += outbox_.back().words.asBytes().size();
  if (outbox_.size() == 1) flush();
}

void ClientSocket::flush() {
  while (!outbox_.empty()) {
    const auto bytes = outbox_.front().words.asBytes();
    const std::vector<int> descriptors(std::from_range, outbox_.front().descriptors);
    if (ipc::sendWithDescriptors(socket_, {bytes.begin(), bytes.size()}, descriptors, MSG_DONTWAIT) < 0) {
      if (errno == EAGAIN) {
        writable_ = observer_.whenBecomesWritable().then([this] { flush_.setNow(); }).eagerlyEvaluate(nullptr);
        break;
      }
      if (ipc::isPassingShortage(errno)) {
        flush_.setIn(1ms);
        break;
      }
      // A peer that is gone is dealt with where its end is read.
    }
    unsentBytes_ -= bytes.size();
    outbox_.pop_front();
  }
  if (isFull()) return;
  for (auto& waiter : std::exchange(waiters_, {})) waiter->fulfill();
  if (waitsToRead_) read_.setNow();
}

bool ClientSocket::isFull() const { return unsentBytes_ > kFullBytes; }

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

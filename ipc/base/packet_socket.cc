#include "ipc/base/packet_socket.h"

#include <capnp/serialize.h>
#include <sys/socket.h>

#include <utility>

#include "ipc/base/descriptors.h"
#include "ipc/base/system.h"

namespace bulkhead::ipc {

void PacketSocket::send(kj::Array<capnp::word> message, Attach attach) {
  unsentBytes_ += message.asBytes().size();
  outbox_.push_back({.words = kj::mv(message), .attach = std::move(attach), .descriptors = Descriptors()});
  if (outbox_.size() == 1) flush();
}

void PacketSocket::flush() {
  backlog_ = Backlog::kNone;
  while (!outbox_.empty() && (backlog_ = trySend(outbox_.front())) == Backlog::kNone) {
    unsentBytes_ -= outbox_.front().words.asBytes().size();
    outbox_.pop_front();
  }
}

PacketSocket::Backlog PacketSocket::trySend(Packet& packet) {
  if (packet.attach) packet.descriptors = std::exchange(packet.attach, nullptr)();
  if (!packet.descriptors) return Backlog::kNone;
  const auto bytes = packet.words.asBytes();
  const std::vector<int> descriptors(std::from_range, *packet.descriptors);
  if (sendWithDescriptors(socket_, {bytes.begin(), bytes.size()}, descriptors, MSG_DONTWAIT) >= 0)
    return Backlog::kNone;
  if (errno == EAGAIN) return Backlog::kRoom;
  if (isPassingShortage(errno)) return Backlog::kTime;
  // What has arrived can still be read, and then comes the end.
  shutdown(socket_, SHUT_RDWR);
  return Backlog::kNone;
}

std::optional<PacketSocket::Received> PacketSocket::receive() {
  const size_t maxWords = maxBytes_ / sizeof(capnp::word);
  if (!inbox_) inbox_ = std::make_unique_for_overwrite<uint64_t[]>(maxWords);
  Descriptors descriptors;
  ssize_t size = 0;
  // A reset is reported once, ahead of the packets that came before it.
  do {
    size = receiveWithDescriptors(socket_, {reinterpret_cast<uint8_t*>(inbox_.get()), maxBytes_}, descriptors,
                                  MSG_DONTWAIT);
  } while (size < 0 && errno == ECONNRESET);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (checked(size, "recvmsg") == 0) throw std::system_error(ECONNRESET, std::generic_category());
  const auto words = kj::arrayPtr(reinterpret_cast<const capnp::word*>(inbox_.get()), size / sizeof(capnp::word));
  return Received{.message = kj::heap<capnp::FlatArrayMessageReader>(
                      words, capnp::ReaderOptions{.traversalLimitInWords = 4 * maxWords}),
                  .descriptors = std::move(descriptors)};
}

}  // namespace bulkhead::ipc

#include "ipc/context/socket_stream.h"

#include <capnp/serialize.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "ipc/base/descriptors.h"

namespace bulkhead::ipc {
namespace {

using capnp::word;

constexpr size_t kSmallestRead = 1 * kKiB;
constexpr size_t kLargestRead = 256 * kKiB;
/** A peer that keeps the socket full must still let the loop serve the others. */
constexpr unsigned kReadsInOneTurn = 4;

}  // namespace

kj::Promise<SocketStream::ReadResult> SocketStream::tryReadMessage(kj::ArrayPtr<kj::AutoCloseFd> /*fdSpace*/,
                                                                   capnp::ReaderOptions options,
                                                                   kj::ArrayPtr<word> /*scratch*/) {
  return read(options);
}

kj::Promise<SocketStream::ReadResult> SocketStream::read(capnp::ReaderOptions options) {
  bool drained = false;
  while (true) {
    try {
      KJ_IF_MAYBE (message, nextMessage(options)) {
        return ReadResult(capnp::MessageReaderAndFds{.reader = kj::mv(*message), .fds = nullptr});
      }
    } catch (const kj::Exception& fault) {
      return endReading(kj::str(fault.getDescription()));
    } catch (const std::runtime_error& fault) {
      return endReading(kj::str(fault.what()));
    }
    if (++readsSinceWait_ > kReadsInOneTurn) break;
    const ssize_t received = receive();
    if (received > 0 || (received < 0 && errno == EINTR)) continue;
    // A half-written message is no fault: its sender was killed in the middle of the call.
    if (received == 0 || errno != EAGAIN) return endReading({});
    drained = true;
    break;
  }
  readsSinceWait_ = 0;
  if (inbox_.empty() && inbox_.capacity() > kSmallestRead) inbox_ = {};
  return waker_.whenReadable(drained).then([this, options] { return read(options); });
}

kj::Promise<SocketStream::ReadResult> SocketStream::endReading(kj::String fault) {
  // The RPC system never hears of the end, since it would cancel calls that it has yet to deliver.
  return kj::evalLast([this, fault = kj::mv(fault)]() -> kj::Promise<ReadResult> {
    waker_.ended(fault);
    return kj::NEVER_DONE;
  });
}

kj::Maybe<kj::Own<capnp::MessageReader>> SocketStream::nextMessage(capnp::ReaderOptions options) {
  const auto words =
      kj::arrayPtr(reinterpret_cast<const word*>(inbox_.begin() + parsed_), (inbox_.size() - parsed_) / sizeof(word));
  const size_t expected = capnp::expectedSizeInWordsFromPrefix(words);
  if (expected > options_.maxMessageBytes / sizeof(word)) throw std::runtime_error("a frame is too large");
  if (expected > words.size()) return nullptr;

  auto copy = kj::heapArray<word>(expected);
  std::ranges::copy(words.slice(0, expected).asBytes(), copy.asBytes().begin());
  parsed_ += expected * sizeof(word);
  kj::Own<capnp::MessageReader> message = kj::heap<capnp::FlatArrayMessageReader>(copy, options).attach(kj::mv(copy));
  inspectIncoming(*message);
  return message;
}

ssize_t SocketStream::receive() {
  const size_t kept = inbox_.size() - parsed_;
  if (parsed_ > 0) std::memmove(inbox_.begin(), inbox_.begin() + parsed_, kept);
  // Reads grow with the traffic, so that a quiet connection touches little memory.
  const size_t room = std::clamp(4 * inbox_.size(), kSmallestRead, kLargestRead);
  parsed_ = 0;
  inbox_.resize(kept + room);

  const MutableBytes into(inbox_.begin() + kept, room);
  const ssize_t received = options_.acceptDescriptors ? receiveWithDescriptors(socket_, into, received_, MSG_DONTWAIT)
                                                      : recv(socket_, into.data(), into.size(), MSG_DONTWAIT);
  inbox_.truncate(kept + std::max<ssize_t>(received, 0));
  return received;
}

kj::Promise<void> SocketStream::writeMessage(kj::ArrayPtr<const int> /*fds*/,
                                             kj::ArrayPtr<const kj::ArrayPtr<const word>> segments) {
  return writeMessages(kj::arrayPtr(&segments, 1));
}

kj::Promise<void> SocketStream::writeMessages(kj::ArrayPtr<kj::ArrayPtr<const kj::ArrayPtr<const word>>> messages) {
  size_t words = 0;
  for (const auto segments : messages) words += capnp::computeSerializedSizeInWords(segments);
  auto bytes = kj::heapArray<uint8_t>(words * sizeof(word));
  kj::ArrayOutputStream output(bytes);
  for (const auto segments : messages) {
    inspectOutgoing(segments);
    capnp::writeMessage(output, segments);
  }
  unsentBytes_ += bytes.size();
  unsentMessages_ += messages.size();
  outbox_.push_back({.bytes = kj::mv(bytes), .messages = messages.size()});
  if (outbox_.size() == 1) flush();
  return kj::READY_NOW;
}

bool SocketStream::flush() {
  while (!outbox_.empty()) {
    Chunk& chunk = outbox_.front();
    const Bytes rest = Bytes(chunk.bytes).subspan(chunk.sent);
    const ssize_t sent = sendWithDescriptors(socket_, rest, attached_, MSG_DONTWAIT);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0 && errno == EAGAIN) {
      waker_.wantWritable();
      return false;
    }
    // Descriptors that cannot be sent are left out, and the peer reports that they are missing.
    const bool hadDescriptors = !std::exchange(attached_, {}).empty();
    attachedOwner_.reset();
    if (sent < 0 && hadDescriptors) continue;

    // Any other failure means that the peer is gone, which the reading side finds out in its turn.
    chunk.sent += sent < 0 ? rest.size() : sent;
    if (chunk.sent < chunk.bytes.size()) continue;
    unsentBytes_ -= chunk.bytes.size();
    unsentMessages_ -= chunk.messages;
    outbox_.pop_front();
  }
  return true;
}

void SocketStream::attach(std::vector<int> descriptors, std::shared_ptr<const void> owner) {
  attached_ = std::move(descriptors);
  attachedOwner_ = std::move(owner);
}

}  // namespace bulkhead::ipc

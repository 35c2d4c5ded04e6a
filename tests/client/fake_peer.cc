#include "tests/client/fake_peer.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <poll.h>
#include <unistd.h>

#include "ipc/base/descriptors.h"
#include "ipc/base/system.h"
#include "ipc/base/unix_socket.h"
#include "ipc/embedding/host.capnp.h"

namespace bulkhead::tests {
namespace {

using Fill = std::function<void(wire::Event::Builder)>;

void sendEvent(int socket, uint32_t id, const Fill& fill, const std::vector<int>& descriptors = {}) {
  capnp::MallocMessageBuilder message;
  auto event = message.initRoot<wire::Event>();
  event.setId(id);
  fill(event);
  ipc::sendWithDescriptors(socket, capnp::messageToFlatArray(message).asBytes(), descriptors, 0);
}

void awaitRequest(int socket, const std::function<bool(wire::Request::Reader)>& matches) {
  auto words = kj::heapArray<capnp::word>(ipc::kMaxPacketBytes / sizeof(capnp::word));
  while (true) {
    const ssize_t size = checked(recv(socket, words.begin(), ipc::kMaxPacketBytes, 0), "recv");
    if (size == 0) throw std::runtime_error("the client has gone");
    capnp::FlatArrayMessageReader message(words.slice(0, size / sizeof(capnp::word)));
    if (matches(message.getRoot<wire::Request>())) return;
  }
}

/** Whether it has become so within a moment. */
bool isReadable(int descriptor) {
  pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
  return poll(&watched, 1, 1) == 1;
}

/** The second half of a channel is the sandbox's, and its ring follows one cache line. */
MutableBytes sandboxsRing(const ipc::Mapping& channel) {
  return channel.bytes().subspan((ipc::Channel::kMemoryBytes / 2) + 64, (64 * kKiB) - 64);
}

}  // namespace

FakePeer::FakePeer() : listener_(ipc::openUnixSocket(SOCK_SEQPACKET)) {
  unlink(kPath);
  checked(ipc::bindTo(listener_, kPath), "bind");
  checked(listen(listener_, 1), "listen");
}

void FakePeer::greet(uint32_t version) {
  socket_ = kj::AutoCloseFd(checked(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC), "accept"));
  const auto memory = ipc::createMemory("board", sizeof(ipc::CallBoard));
  board_ = ipc::Mapping::shared(memory, sizeof(ipc::CallBoard));
  sendEvent(socket_, 0, [&](auto event) { event.initHello().setVersion(version); }, {memory});
}

void FakePeer::awaitMaking() {
  awaitRequest(socket_, [&](auto request) {
    id_ = request.getId();
    return request.isSpawn() || request.isMakeTemplate();
  });
}

std::string FakePeer::awaitStop() {
  std::string reason;
  awaitRequest(socket_, [&](auto request) {
    if (request.isStop()) reason = request.getStop().getReason().cStr();
    return request.isStop();
  });
  return reason;
}

void FakePeer::awaitUsageRequest() {
  awaitRequest(socket_, [](auto request) { return request.isUsage(); });
}

ipc::Frame FakePeer::await(ipc::Frame::Kind kind) {
  while (true) {
    const std::optional<ipc::Frame> frame = channel_->read(SIZE_MAX);
    if (frame && frame->call != 0) call_ = frame->call;
    if (frame && frame->kind == kind) return *frame;
    if (!frame) usleep(100);
  }
}

void FakePeer::sendOpened() {
  const auto memory = ipc::createMemory("channel", ipc::Channel::kMemoryBytes);
  auto [hosts, own] = ipc::socketPair(SOCK_STREAM | SOCK_NONBLOCK);
  channelMemory_ = ipc::Mapping::shared(memory, ipc::Channel::kMemoryBytes);
  channel_.emplace(ipc::Channel::Side::kSandbox, memory, kj::mv(own));
  sendEvent(socket_, id_, [](auto event) { event.setOpened(); }, {memory, hosts});
}

void FakePeer::sendFrozen() {
  sendEvent(socket_, id_, [](auto event) { event.setFrozen(); });
}

void FakePeer::sendUsage() {
  sendEvent(socket_, id_, [](auto event) { event.initUsage().setCpuMs(1); });
}

void FakePeer::sendEnded(const std::string& reason) {
  sendEvent(socket_, id_, [&](auto event) { event.initEnded().setReason(reason); });
}

void FakePeer::sendGarbage() { ipc::sendWithDescriptors(socket_, asBytes("no message of any kind"), {}, 0); }

bool FakePeer::send(ipc::Frame frame) {
  if (frame.call == 0) frame.call = call_;
  for (size_t sent = 0; !channel_->write(frame, sent);) {
    if (isReadable(socket_)) return false;
  }
  return true;
}

void FakePeer::sendStartOfResult() {
  // Written where nobody reads, so that it is sure to be cut short.
  const auto memory = ipc::createMemory("unread", ipc::Channel::kMemoryBytes);
  ipc::Channel unread(ipc::Channel::Side::kSandbox, memory, nullptr);
  size_t sent = 0;
  unread.write({.kind = ipc::Frame::kResult, .value = asBytes(std::string(kMiB, 'x'))}, sent);
  const ipc::Mapping written = ipc::Mapping::shared(memory, ipc::Channel::kMemoryBytes);
  ipc::RingReader from(sandboxsRing(written));
  ipc::RingWriter into(sandboxsRing(channelMemory_));
  for (; from.peek(); from.pop()) into.tryWrite(from.view().value());
}

void FakePeer::vanish() {
  channel_.reset();
  socket_ = nullptr;
}

ipc::RingHeader& FakePeer::ringHeader() {
  return *reinterpret_cast<ipc::RingHeader*>(sandboxsRing(channelMemory_).data());
}

const ipc::CallSlot& FakePeer::slot() const { return reinterpret_cast<ipc::CallSlot*>(board_.bytes().data())[id_]; }

}  // namespace bulkhead::tests

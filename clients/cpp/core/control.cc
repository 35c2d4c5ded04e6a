#include "clients/cpp/core/control.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ipc/base/descriptors.h"
#include "ipc/base/system.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead::core {
namespace {

kj::AutoCloseFd sealedFile(std::string_view contents) {
  kj::AutoCloseFd file(checked(memfd_create("bulkhead-exec", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
  // With pwrite, so that the reader finds it at its start.
  for (size_t at = 0; at < contents.size();) {
    at += checked(pwrite(file, contents.data() + at, contents.size() - at, static_cast<off_t>(at)), "pwrite");
  }
  checked(fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL), "F_ADD_SEALS");
  return file;
}

}  // namespace

Control::Control(kj::AutoCloseFd socket)
    : socket_(kj::mv(socket)),
      inbox_(std::make_unique_for_overwrite<uint64_t[]>(ipc::kMaxPacketBytes / sizeof(uint64_t))) {}

void Control::send(Packet packet) {
  const std::scoped_lock lock(mutex_);
  queued_.push_back(std::move(packet));
  if (queued_.size() == 1) sendQueued();
}

void Control::flush() {
  if (backlog_ == Backlog::kNone) return;
  const std::scoped_lock lock(mutex_);
  sendQueued();
}

void Control::sendQueued() {
  Backlog backlog = Backlog::kNone;
  while (!queued_.empty() && (backlog = trySend(queued_.front())) == Backlog::kNone) queued_.pop_front();
  backlog_ = refusals_.empty() ? backlog : Backlog::kTime;
}

Control::Backlog Control::trySend(const Packet& packet) {
  std::vector<kj::AutoCloseFd> files;
  std::vector<int> descriptors;
  try {
    for (const std::string& contents : packet.files) descriptors.push_back(files.emplace_back(sealedFile(contents)));
  } catch (const std::system_error& error) {
    const std::string message = std::string("the host cannot pass a program on: ") + error.what();
    refusals_.push_back({packet.id, Ending{{.reason = Reason::kOverloaded, .message = message}}});
    return Backlog::kNone;
  }
  if (ipc::sendWithDescriptors(socket_, asBytes(packet.bytes), descriptors, MSG_DONTWAIT) >= 0) return Backlog::kNone;
  if (errno == EAGAIN) return Backlog::kRoom;
  if (ipc::isPassingShortage(errno)) return Backlog::kTime;
  // Nothing more will be answered, and `receive` is where that is found out.
  shutdown(socket_, SHUT_RDWR);
  return Backlog::kNone;
}

std::optional<Event> Control::takeRefusal() {
  if (backlog_ != Backlog::kTime) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (refusals_.empty()) return std::nullopt;
  Event refusal = std::move(refusals_.front());
  refusals_.pop_front();
  return refusal;
}

std::optional<Event> Control::receive() {
  if (auto refusal = takeRefusal()) return refusal;
  const MutableBytes inbox(reinterpret_cast<uint8_t*>(inbox_.get()), ipc::kMaxPacketBytes);
  std::vector<kj::AutoCloseFd> descriptors;
  ssize_t size = 0;
  // A reset is reported once, ahead of the packets that came before it.
  do size = ipc::receiveWithDescriptors(socket_, inbox, descriptors, MSG_DONTWAIT);
  while (size < 0 && errno == ECONNRESET);
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (checked(size, "recvmsg") == 0) throw std::runtime_error("it has ended");
  Event event = parseEvent(inbox.first(size));
  event.descriptors = std::move(descriptors);
  return event;
}

}  // namespace bulkhead::core

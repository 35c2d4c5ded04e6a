#include "clients/cpp/core/control.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ranges>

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

Control::Control(kj::AutoCloseFd socket) : socket_(kj::mv(socket), ipc::kMaxPacketBytes) {}

void Control::send(Packet packet) {
  const std::scoped_lock lock(mutex_);
  auto words = kj::mv(packet.words);
  socket_.send(kj::mv(words), [this, packet = std::move(packet)] { return makeFiles(packet); });
  noteBacklog();
}

void Control::flush() {
  if (backlog_ == Backlog::kNone) return;
  const std::scoped_lock lock(mutex_);
  socket_.flush();
  noteBacklog();
}

void Control::noteBacklog() { backlog_ = refusals_.empty() ? socket_.backlog() : Backlog::kTime; }

std::optional<ipc::PacketSocket::Descriptors> Control::makeFiles(const Packet& packet) try {
  return packet.files | std::views::transform(sealedFile) | std::ranges::to<std::vector>();
} catch (const std::system_error& error) {
  if (packet.goesWithoutFiles) return ipc::PacketSocket::Descriptors();
  const std::string message = std::string("the host cannot pass a program or its files on: ") + error.what();
  refusals_.push_back({packet.id, Ending{{.reason = Reason::kOverloaded, .message = message}}});
  return std::nullopt;
}

std::optional<Event> Control::takeRefusal() {
  if (backlog_ != Backlog::kTime) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (refusals_.empty()) return std::nullopt;
  Event refusal = std::move(refusals_.front());
  refusals_.pop_front();
  return refusal;
}

std::optional<Event> Control::receive() try {
  if (auto refusal = takeRefusal()) return refusal;
  auto packet = socket_.receive();
  if (!packet) return std::nullopt;
  Event event = parseEvent(*packet->message);
  event.descriptors = std::move(packet->descriptors);
  return event;
} catch (const kj::Exception& error) {
  throw std::runtime_error(error.getDescription().cStr());
} catch (const std::system_error& error) {
  if (error.code().value() == ECONNRESET) throw std::runtime_error("it has ended");
  throw;
}

}  // namespace bulkhead::core

#include "ipc/ports/ports.h"

#include <sys/epoll.h>

#include "ipc/base/system.h"

namespace bulkhead::ipc {
namespace {

/** Lanes are charged to their writer, and a shortcut must not use up a script's memory. */
constexpr size_t kMaxLanes = 256;

/** Takes at most one call's worth from the end of `ids`. */
std::vector<uint64_t> takeBatch(std::vector<uint64_t>& ids) {
  const auto first = ids.end() - static_cast<ptrdiff_t>(std::min(ids.size(), kMaxReleases));
  std::vector<uint64_t> batch(first, ids.end());
  ids.erase(first, ids.end());
  return batch;
}

}  // namespace

Ports::Ports(Link& link, MemoryTable& memory) : link_(link), memory_(memory) { openDoorbells(); }

void Ports::openDoorbells() { doorbells_ = kj::AutoCloseFd(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")); }

std::array<std::unique_ptr<Port>, 2> Ports::openChannel() {
  std::array ends{std::make_unique<Port>(*this), std::make_unique<Port>(*this)};
  ends[0]->peer_ = Port::Local{ends[1].get()};
  ends[1]->peer_ = Port::Local{ends[0].get()};
  return ends;
}

std::unique_ptr<Port> Ports::openBroadcast(const std::string& name) {
  auto port = adopt(newId(), Port::Use::kBroadcast);
  auto request = link_.supervisor().openBroadcastRequest(sizeHint(name.size()));
  request.setPort(port->id());
  request.setName(toWire(name));
  // Waits, because a lane could take word of this channel to a sender before the supervisor knew of it.
  link_.call(kj::mv(request));
  return port;
}

std::unique_ptr<Port> Ports::adopt(PortId id, Port::Use use) {
  auto port = std::make_unique<Port>(*this);
  port->peer_.emplace<Port::Remote>(id, use);
  remote_[id] = port.get();
  return port;
}

Port* Ports::nextReady() {
  if (ready_.empty()) return nullptr;
  ready_.splice(ready_.end(), ready_, ready_.begin());
  return ready_.back()->turn_ == 0 ? ready_.back() : turns_.begin()->second;
}

bool Ports::hasDeliverable() {
  return std::ranges::any_of(ready_, [](Port* port) {
    const Port::InLane* lane = port->openLaneAtFront();
    return lane == nullptr || port->inbox_.size() > 1 || port->discarding_ || !lane->ring->empty();
  });
}

bool Ports::trySleep() {
  if (hasDeliverable()) return false;
  while (!ready_.empty()) {
    Port& port = *ready_.front();
    RingReader& ring = *port.openLaneAtFront()->ring;
    ring.header().readerAway.store(0, std::memory_order_relaxed);
    if (!ring.trySleep()) return false;
    unmarkReady(port);
  }
  return true;
}

std::vector<Port*> Ports::forsaken() const {
  std::vector<Port*> found;
  std::ranges::copy_if(ready_, std::back_inserter(found), [](const Port* port) {
    return !port->watching_ && std::holds_alternative<Closed>(port->inbox_.front());
  });
  return found;
}

void Ports::answerDoorbells() {
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(doorbells_, events.data(), events.size(), 0);
  for (int i = 0; i < count; i++) {
    const PortId id = events[i].data.u64;
    if (const auto found = remote_.find(id); found != remote_.end()) markReady(*found->second);
  }
}

void Ports::trim() {
  while (!grownLanes_.empty()) (*grownLanes_.begin())->endLane();
  spares_.dropAllToLend();
}

void Ports::makeRoomForLane(PortId id) {
  laneWriters_.push_back(id);
  if (laneWriters_.size() <= kMaxLanes) return;
  const auto oldest = remote_.find(laneWriters_.front());
  laneWriters_.pop_front();
  if (oldest != remote_.end()) oldest->second->endLane();
}

void Ports::flush() {
  do {
    sendReleases();
    link_.flush();
  } while (!closed_.empty() || !memory_.dropped().empty());
}

void Ports::markReady(Port& port) {
  if (port.inbox_.empty() || port.readyPlace_ || !(port.started_ || port.watching_)) return;
  port.readyPlace_ = ready_.insert(ready_.end(), &port);
  updateTurn(port);
}

void Ports::unmarkReady(Port& port) {
  if (port.readyPlace_) ready_.erase(*port.readyPlace_);
  port.readyPlace_.reset();
  updateTurn(port);
}

void Ports::updateTurn(Port& port) {
  if (port.turn_ != 0) turns_.erase(port.turn_);
  const auto* next = port.readyPlace_ ? std::get_if<Port::Stored>(&port.inbox_.front()) : nullptr;
  port.turn_ = next == nullptr ? 0 : next->turn;
  if (port.turn_ != 0) turns_.emplace(port.turn_, &port);
}

void Ports::watch(PortId port, int doorbell) {
  // Edge-triggered, each write to an eventfd is an event, so nobody has to read it.
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.u64 = port}};
  checked(epoll_ctl(doorbells_, EPOLL_CTL_ADD, doorbell, &event), "epoll_ctl");
}

void Ports::unwatch(int doorbell) { epoll_ctl(doorbells_, EPOLL_CTL_DEL, doorbell, nullptr); }

void Ports::discard(std::list<Port::Entry>& entries) {
  // Messages hold ports that hold messages, to any depth: this is a loop, not a recursion.
  discarded_.splice(discarded_.end(), entries);
  if (std::exchange(discarding_, true)) return;
  while (!discarded_.empty()) {
    std::list<Port::Entry> batch;
    batch.swap(discarded_);
  }
  discarding_ = false;
}

void Ports::sendReleases() {
  while (!closed_.empty() || !memory_.dropped().empty()) {
    const auto ports = takeBatch(closed_);
    const auto memory = takeBatch(memory_.dropped());
    auto request = link_.supervisor().releaseRequest(sizeHint(8 * (ports.size() + memory.size())));
    request.setPorts(kj::arrayPtr(ports.data(), ports.size()));
    request.setMemory(kj::arrayPtr(memory.data(), memory.size()));
    link_.tell(kj::mv(request));
  }
}

}  // namespace bulkhead::ipc

#include "ipc/ports/spare_channels.h"

#include <algorithm>
#include <ranges>

#include "ipc/ports/ports.h"

namespace bulkhead::ipc {
namespace {

/** Making a spare costs as much as sending a few ports, and is wasted on a program that keeps them open. */
constexpr unsigned kSendsForEachOffer = 16;
/** Each is a lane at this context's expense. */
constexpr long kMaxLeases = 64;

}  // namespace

Port::Lease& SpareChannels::leaseOf(Port& port) { return *port.remote().lease; }

/** Whether it still has the lane that it started with, and nothing but a lane from its peer. */
bool SpareChannels::isIntact(Port& port) {
  const Port::Remote& remote = port.remote();
  return remote.lease && remote.lane && remote.lane->memory->id() == remote.lease->lane && remote.reading &&
         port.hasOnlyALane();
}

template <typename Test>
std::unique_ptr<Port> SpareChannels::extractLast(Test test) {
  const auto found = std::ranges::find_last_if(spares_, [&](const auto& spare) { return test(*spare); });
  if (found.empty()) return nullptr;
  auto spare = std::move(found.front());
  spares_.erase(found.begin());
  return spare;
}

template <typename Test>
void SpareChannels::dropAll(Test test) {
  while (const auto spare = extractLast(test)) spare->remote().lease.reset();
}

// The lender

Note SpareChannels::lend(Port& carrier, Attachments& attachments) {
  if (carrier.remote().use != Port::Use::kWorker || attachments.ports.size() != 1) return 0;
  Port& leaving = *attachments.ports.front();
  const auto* local = std::get_if<Port::Local>(&leaving.peer_);
  if (local == nullptr || !leaving.inbox_.empty() || !local->peer->inbox_.empty()) return 0;
  Port& staying = *local->peer;
  const auto spare = takeFree(carrier.id());
  if (!spare) {
    if (++carrier.remote().portsSent % kSendsForEachOffer == 0) offer(carrier);
    return 0;
  }

  // The borrower touches neither lane until it reads the name.
  emptyRing(spare->remote().lane->memory->bytes());
  emptyRing(spare->openLaneAtFront()->memory->bytes());
  leaving.peer_ = Port::Gone{};
  attachments.ports.clear();
  staying.takeOver(*spare);
  staying.rewindLanes();
  return staying.openLaneAtFront()->memory->id();
}

std::unique_ptr<Port> SpareChannels::takeFree(PortId carrier) {
  auto spare = extractLast([&](Port& port) {
    if (!leaseOf(port).isLender || leaseOf(port).carrier != carrier || !isIntact(port)) return false;
    return port.openLaneAtFront() == nullptr || port.isPeerDone();
  });
  if (!spare) return nullptr;
  spare->tryOpenLaneAtFront();
  if (isIntact(*spare) && spare->isPeerDone()) return spare;
  keep(std::move(spare));
  return nullptr;
}

void SpareChannels::offer(Port& carrier) {
  if (leases_.use_count() > kMaxLeases) return;
  auto [own, other] = ports_.openChannel();
  own->becomeRemote();
  if (!startLease(*own, carrier.id(), /*isLender=*/true)) return;
  keep(std::move(own));
  Attachments attachments;
  attachments.ports.push_back(std::move(other));
  carrier.postByCall({}, nullptr, attachments, kOffer);
}

bool SpareChannels::hasAnyToLend() const {
  return std::ranges::any_of(spares_, [](const auto& spare) { return leaseOf(*spare).isLender; });
}

void SpareChannels::dropAllToLend() {
  dropAll([](Port& port) { return leaseOf(port).isLender; });
}

// The borrower

void SpareChannels::borrow(const Port& carrier, std::unique_ptr<Port> end) {
  if (leases_.use_count() <= kMaxLeases && startLease(*end, carrier.id(), /*isLender=*/false)) keep(std::move(end));
}

std::unique_ptr<Port> SpareChannels::take(const Port& carrier, Note name) {
  auto port = extractLast([&](Port& spare) {
    const Port::Lease& lease = leaseOf(spare);
    return !lease.isLender && lease.carrier == carrier.id() && lease.lane == name;
  });
  if (!port) return nullptr;
  port->rewindLanes();
  port->tryOpenLaneAtFront();
  return port;
}

// Both

bool SpareChannels::startLease(Port& end, PortId carrier, bool isLender) {
  if (!end.openLane(kFirstLaneBytes)) return false;
  if (!leases_) leases_ = std::make_shared<bool>();
  Port::OutLane& lane = *end.remote().lane;
  end.remote().lease = {.carrier = carrier, .lane = lane.memory->id(), .isLender = isLender, .share = leases_};
  lane.ring.header().writerDone = 1;
  return true;
}

void SpareChannels::takeBack(Port& port) {
  if (!isIntact(port) || port.openLaneAtFront() == nullptr || !ports_.remote_.contains(leaseOf(port).carrier)) return;
  if (!port.remote().lane->ring.tryWrite(bytesOf(Note{}))) return;
  port.remote().lane->wakeReader();
  port.detach();
  auto spare = std::make_unique<Port>(ports_);
  spare->takeOver(port);
  // Last, since the lender may empty both lanes from here on.
  spare->remote().lane->ring.header().writerDone = 1;
  spares_.push_back(std::move(spare));
}

void SpareChannels::keep(std::unique_ptr<Port> spare) { review(*spares_.emplace_back(std::move(spare))); }

void SpareChannels::review(Port& port) {
  const auto isThis = [&](const Port& spare) { return &spare == &port; };
  if (std::ranges::none_of(spares_, [&](const auto& spare) { return isThis(*spare); })) return;
  if (port.inbox_.empty() || port.hasOnlyALane()) return port.read();
  // If the lender has emptied the lanes, the entries belong to a use whose name is yet to be read.
  if (port.remote().lane->ring.header().writerDone != 0) dropAll(isThis);
}

void SpareChannels::dropAllOn(PortId carrier) {
  dropAll([&](Port& port) { return leaseOf(port).carrier == carrier; });
}

}  // namespace bulkhead::ipc

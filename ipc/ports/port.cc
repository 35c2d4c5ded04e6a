#include "ipc/ports/port.h"

#include <sys/eventfd.h>

#include <bit>
#include <ranges>

#include "ipc/ports/ports.h"

namespace bulkhead::ipc {
namespace {

/** A lane costs about as much to open as this many posts by call. */
constexpr unsigned kRunBeforeLane = 16;
/** From this size on a lane pays off at once, because a socket takes several turns to carry it. */
constexpr size_t kLargeClone = 64 * kKiB;
constexpr size_t kFirstLaneBytes = 32 * kKiB;
/** Full lanes double up to this, which bounds what a sender is charged beyond its backlog. */
constexpr size_t kGrownLaneBytes = 4 * kMiB;
/** A larger clone gets memory of its own, which is freed as soon as it has been read. */
constexpr size_t kMaxLaneClone = 16 * kMiB;

kj::Array<const uint8_t> copyOf(Bytes bytes) { return kj::heapArray(bytes.data(), bytes.size()); }

/** Lets the message's clone be `bytes` themselves, which `keeper` keeps in place. */
template <typename Keeper>
void lend(Message& message, Bytes bytes, Keeper keeper) {
  message.clone = kj::arrayPtr(bytes.data(), bytes.size()).attach(std::move(keeper));
  message.isVolatile = true;
}

capnp::MessageSize sizeOfMessage(Bytes clone, const MemoryRef& spilled, const Attachments& attachments) {
  return sizeHint((spilled ? 0 : clone.size()) + (8 * attachments.ports.size()) + (16 * attachments.memory.size()) +
                  64);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation throws, and that ends the context.
Port::~Port() {
  if (const auto* local = std::get_if<Local>(&peer_)) {
    local->peer->peer_ = Gone{};
    local->peer->append(Closed{});
  } else if (std::holds_alternative<Remote>(peer_)) {
    ports_.closed_.push_back(surrender());
  }
  if (const InLane* lane = openLaneAtFront()) ports_.unwatch(lane->memory->doorbell());
  ports_.unmarkReady(*this);
  setListening(false);
  for (const Entry& entry : inbox_) countOut(entry);
  ports_.discard(inbox_);
}

bool Port::isEntangledWith(const Port& other) const {
  const auto* local = std::get_if<Local>(&peer_);
  return local != nullptr && local->peer == &other;
}

void Port::setListening(bool listening) {
  listening_ = listening;
  updateHold();
}

void Port::updateHold() {
  const bool holding = listening_ && (started_ || watching_) && !peerClosed_ && std::holds_alternative<Remote>(peer_);
  ports_.holds_ += static_cast<size_t>(holding) - static_cast<size_t>(holding_);
  holding_ = holding;
}

// Writing

void Port::post(Bytes clone, Attachments&& attachments) {
  auto* remote = std::get_if<Remote>(&peer_);
  const bool plain = attachments.ports.empty() && attachments.memory.empty();
  if (remote != nullptr && plain && !peerClosed_ && postOnLane(*remote, clone)) return;
  post(clone, stage(clone), std::move(attachments));
}

MemoryRef Port::stage(Bytes clone) {
  if (std::holds_alternative<Local>(peer_)) ports_.memory_.makeRoom(clone.size());
  const bool spills = clone.size() > kMaxInlineClone && std::holds_alternative<Remote>(peer_);
  return spills ? ports_.memory_.allocate(clone.size(), clone) : nullptr;
}

void Port::post(Bytes clone, MemoryRef staged, Attachments&& attachments) {
  if (const auto* local = std::get_if<Local>(&peer_)) {
    bump(ports_.link_.vitals().messageBalance);
    local->peer->append(
        Stored{.message = {copyOf(clone), std::move(attachments)}, .spilled = nullptr, .turn = ++ports_.lastTurn_});
  } else if (auto* remote = std::get_if<Remote>(&peer_); remote != nullptr && !peerClosed_) {
    postByCall(*remote, clone, staged, attachments);
  }
  staged.reset();
  attachments = {};
  ports_.flush();
}

bool Port::postOnLane(Remote& remote, Bytes clone) {
  if (!remote.lane || !remote.lane->ring.tryWrite(clone)) {
    const bool worthIt = remote.lane || ++remote.run > kRunBeforeLane || clone.size() >= kLargeClone;
    if (!worthIt || !remote.mayOpenLanes || clone.size() > kMaxLaneClone) return false;
    if (!remote.lane) ports_.makeRoomForLane(remote.id);
    const size_t grown = remote.lane ? std::min(2 * remote.lane->memory->size(), kGrownLaneBytes) : 0;
    const size_t fitting = ringBytesFor(clone.size() + (clone.size() / 4));
    try {
      MemoryRef memory =
          ports_.memory_.openLane(remote.id, roundUp(std::max({kFirstLaneBytes, grown, fitting}), kPageBytes));
      remote.lane.emplace(memory, RingWriter(memory->bytes()));
    } catch (const std::runtime_error&) {
      // A lane is only a shortcut.
      remote.run = 0;
      return false;
    }
    if (remote.lane->memory->size() > kFirstLaneBytes) ports_.grownLanes_.insert(this);
    if (!remote.lane->ring.tryWrite(clone)) return false;
    ports_.flush();
  }
  if (remote.lane->ring.mustWakeReader()) eventfd_write(remote.lane->memory->doorbell(), 1);
  return true;
}

void Port::postByCall(Remote& remote, Bytes clone, const MemoryRef& spilled, Attachments& attachments) {
  if (!attachments.ports.empty() || !attachments.memory.empty()) remote.run = 0;
  prepareToLeave(attachments.ports);
  // This entry ends the lane for its reader.
  remote.lane.reset();
  ports_.grownLanes_.erase(this);

  auto request = ports_.link_.supervisor().postRequest(sizeOfMessage(clone, spilled, attachments));
  request.setPort(remote.id);
  describe(request.initMessage(), clone, spilled, attachments);
  ports_.link_.tell(kj::mv(request));
}

void Port::endLane() {
  auto& remote = std::get<Remote>(peer_);
  if (!remote.lane) return;
  remote.lane.reset();
  remote.run = 0;
  ports_.grownLanes_.erase(this);
  auto request = ports_.link_.supervisor().endLaneRequest(sizeHint());
  request.setPort(remote.id);
  ports_.link_.tell(kj::mv(request));
}

void Port::describe(wire::Message::Builder out, Bytes clone, const MemoryRef& spilled, Attachments& attachments) {
  if (spilled) {
    spilled->describe(out.getClone().initSpilled());
  } else {
    out.getClone().setInline(toWire(clone));
  }
  auto ports = out.initPorts(attachments.ports.size());
  for (unsigned i = 0; i < ports.size(); i++) ports.set(i, attachments.ports[i]->surrender());
  auto memory = out.initMemory(attachments.memory.size());
  for (unsigned i = 0; i < memory.size(); i++) attachments.memory[i]->describe(memory[i]);
}

// Reading

void Port::start() {
  started_ = true;
  updateHold();
  ports_.markReady(*this);
  prefetch();
}

void Port::stop() {
  started_ = false;
  updateHold();
  ports_.unmarkReady(*this);
  ports_.markReady(*this);
}

std::optional<Message> Port::takeNow() {
  // Only a port that has been started asks for what follows a lane.
  const bool wasStarted = std::exchange(started_, true);
  KJ_DEFER(if (!wasStarted) stop());
  for (bool mayHaveMore = true; mayHaveMore;) {
    if (auto delivery = take()) {
      if (auto* message = std::get_if<Message>(&*delivery)) return std::move(*message);
      append(std::get<Closed>(std::move(*delivery)));
      break;
    }
    const auto* remote = std::get_if<Remote>(&peer_);
    if (remote == nullptr || !remote->reading) break;
    ports_.link_.call(ports_.link_.supervisor().catchUpRequest(sizeHint()));
    mayHaveMore = !remote->reading;
  }
  return std::nullopt;
}

void Port::watchForClose() {
  watching_ = true;
  updateHold();
  ports_.markReady(*this);
  prefetch();
}

void Port::prefetch() {
  auto* remote = std::get_if<Remote>(&peer_);
  if (remote == nullptr || remote->reading || peerClosed_) return;
  // One batch at a time, so that a backlog stays with the supervisor and is charged to its sender.
  // While a lane is being read, the waiting call is what tells of its end.
  const bool onlyLane = started_ && inbox_.size() == 1 && std::holds_alternative<InLane>(inbox_.front());
  if (!inbox_.empty() && !onlyLane) return;

  remote->reading = true;
  auto request = ports_.link_.supervisor().readRequest(sizeHint());
  request.setPort(remote->id);
  ports_.link_.expect(kj::mv(request), [&ports = ports_, id = remote->id](auto& answer) {
    const auto found = ports.remote_.find(id);
    // If the port was closed meanwhile, a stand-in closes what came for it.
    Port standIn(ports);
    (found == ports.remote_.end() ? standIn : *found->second).accept(answer.getEntries());
  });
}

void Port::accept(capnp::List<wire::Entry>::Reader entries) {
  if (auto* remote = std::get_if<Remote>(&peer_)) remote->reading = false;
  for (const auto entry : entries) {
    if (entry.isMessage()) {
      const auto message = entry.getMessage();
      Stored stored;
      if (const auto clone = message.getClone(); clone.isSpilled()) {
        stored.spilled = ports_.memory_.adopt(clone.getSpilled());
      } else {
        stored.message.clone = copyOf(clone.getInline());
      }
      Attachments& attachments = stored.message.attachments;
      for (const PortId id : message.getPorts()) attachments.ports.push_back(ports_.adopt(id));
      for (const auto memory : message.getMemory()) attachments.memory.push_back(ports_.memory_.adopt(memory));
      append(std::move(stored));
    } else if (entry.isLane()) {
      append(InLane{.memory = ports_.memory_.adopt(entry.getLane())});
    } else if (entry.isLaneEnd()) {
      append(LaneEnd{});
    } else {
      const auto outcome = entry.getClosed();
      append(Closed{.reason = toString(outcome.getReason()),
                    .complaint = toString(outcome.getComplaint()),
                    .cpuMs = outcome.getCpuMs(),
                    .wallMs = outcome.getWallMs(),
                    .peakBytes = outcome.getPeakBytes(),
                    .isAccident = outcome.getIsAccident()});
    }
  }
}

void Port::append(Entry entry) {
  peerClosed_ = std::holds_alternative<Closed>(entry);
  inbox_.push_back(std::move(entry));
  updateHold();
  ports_.markReady(*this);
}

std::optional<Delivery> Port::take() {
  std::optional<Delivery> taken;
  while (!taken && !inbox_.empty()) {
    Entry& entry = inbox_.front();
    if (auto* closed = std::get_if<Closed>(&entry)) {
      taken = std::move(*closed);
    } else if (discarding_) {
      // Dropped with the entry.
    } else if (auto* stored = std::get_if<Stored>(&entry)) {
      try {
        if (stored->spilled) lend(stored->message, stored->spilled->bytes(), stored->spilled);
      } catch (const std::runtime_error&) {
        stored->message.clone = nullptr;
      }
      taken = std::move(stored->message);
    } else if (auto* lane = std::get_if<InLane>(&entry)) {
      // Checked first: all that was written before the next entry is visible once that has arrived.
      const bool ended = inbox_.size() > 1;
      try {
        taken = takeFrame(*lane);
        if (taken || !ended) break;
      } catch (const std::runtime_error&) {
        taken = Message{};
      }
    }
    popEntry();
  }
  prefetch();
  return taken;
}

std::optional<Message> Port::takeFrame(InLane& lane) {
  if (!lane.ring) {
    const MutableBytes memory = lane.memory->bytes();
    RingReader ring(memory);
    ports_.watch(*this, lane.memory->doorbell());
    lane.ring.emplace(ring);
  }
  const auto size = lane.ring->peek();
  if (!size) return std::nullopt;
  Message message;
  if (const auto frame = *size >= kLargeFrame ? lane.ring->view() : std::nullopt) {
    lend(message, *frame, kj::defer([&ring = *lane.ring] { ring.pop(); }));
    return message;
  }
  auto copy = kj::heapArray<uint8_t>(*size);
  lane.ring->copy(copy);
  lane.ring->pop();
  message.clone = kj::mv(copy);
  return message;
}

void Port::popEntry() {
  if (const InLane* lane = openLaneAtFront()) ports_.unwatch(lane->memory->doorbell());
  const Entry popped = std::move(inbox_.front());
  inbox_.pop_front();
  countOut(popped);
  if (inbox_.empty()) return ports_.unmarkReady(*this);
  ports_.updateTurn(*this);
}

void Port::countOut(const Entry& entry) {
  if (std::holds_alternative<Stored>(entry)) bump(ports_.link_.vitals().messageBalance, -1);
}

Port::InLane* Port::openLaneAtFront() {
  auto* lane = inbox_.empty() ? nullptr : std::get_if<InLane>(&inbox_.front());
  return lane != nullptr && lane->ring ? lane : nullptr;
}

// Moving

void Port::prepareToLeave(std::vector<std::unique_ptr<Port>>& leaving) {
  // A backlog may hold further ports, which leave too, and must be ready before the port that holds them.
  std::vector<Port*> all;
  all.reserve(leaving.size());
  for (const auto& port : leaving) all.push_back(port.get());
  for (size_t i = 0; i < all.size(); i++) {
    Port& port = *all[i];
    port.becomeRemote();
    port.stopReading();
    port.endLane();
    for (const Entry& entry : port.inbox_) {
      const auto* stored = std::get_if<Stored>(&entry);
      if (stored == nullptr) continue;
      for (const auto& inner : stored->message.attachments.ports) all.push_back(inner.get());
    }
  }
  for (Port* port : all | std::views::reverse) port->returnBacklog();
}

void Port::detach() {
  owner = nullptr;
  started_ = watching_ = false;
  setListening(false);
  ports_.unmarkReady(*this);
}

void Port::becomeRemote() {
  if (std::holds_alternative<Remote>(peer_)) return;
  const auto* local = std::get_if<Local>(&peer_);
  // A port whose peer has closed gets one that closes at once.
  Port standIn(ports_);
  Port& peer = local != nullptr ? *local->peer : standIn;
  for (Port* end : {this, &peer}) {
    ports_.remote_[end->peer_.emplace<Remote>(ports_.newId()).id] = end;
    end->updateHold();
  }
  auto request = ports_.link_.supervisor().openChannelRequest(sizeHint());
  request.setFirst(id());
  request.setSecond(peer.id());
  ports_.link_.tell(kj::mv(request));
  if (peer.started_ || peer.watching_) peer.prefetch();
}

void Port::stopReading() {
  const auto& remote = std::get<Remote>(peer_);
  if (!remote.reading) return;
  auto request = ports_.link_.supervisor().pauseRequest(sizeHint());
  request.setPort(remote.id);
  ports_.link_.tell(kj::mv(request));
  while (remote.reading) ports_.link_.wait();
}

void Port::returnBacklog() {
  for (Entry& entry : inbox_ | std::views::reverse) {
    // The supervisor says `Closed` again by itself.
    if (std::holds_alternative<Closed>(entry)) continue;
    auto* stored = std::get_if<Stored>(&entry);
    if (stored != nullptr && !stored->spilled) {
      try {
        stored->spilled = stage(stored->message.clone);
      } catch (const std::runtime_error&) {
        // Arrives as a `messageerror`.
        stored->message.clone = nullptr;
      }
    }
    auto request = ports_.link_.supervisor().unreadRequest(
        stored != nullptr ? sizeOfMessage(stored->message.clone, stored->spilled, stored->message.attachments)
                          : sizeHint());
    request.setPort(id());
    auto out = request.initEntry();
    if (stored != nullptr) {
      describe(out.initMessage(), stored->message.clone, stored->spilled, stored->message.attachments);
    } else if (const auto* lane = std::get_if<InLane>(&entry)) {
      lane->memory->describe(out.initLane());
    } else {
      out.setLaneEnd();
    }
    ports_.link_.tell(kj::mv(request));
  }
  while (!inbox_.empty()) popEntry();
}

PortId Port::surrender() {
  const PortId given = id();
  ports_.remote_.erase(given);
  ports_.grownLanes_.erase(this);
  peer_ = Gone{};
  updateHold();
  return given;
}

}  // namespace bulkhead::ipc

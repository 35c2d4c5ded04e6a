#include "ipc/ports/port.h"

#include <sys/eventfd.h>

#include <bit>
#include <cstring>
#include <ranges>

#include "ipc/base/architecture.h"
#include "ipc/ports/ports.h"

namespace bulkhead::ipc {
namespace {

/** A lane costs about as much to open as this many posts by call. */
constexpr unsigned kRunBeforeLane = 16;
/** From this size on a lane pays off at once, because a socket takes several turns to carry it. */
constexpr size_t kLargeClone = 64 * kKiB;
/** Full lanes double up to this, which bounds what a sender is charged beyond its backlog. */
constexpr size_t kGrownLaneBytes = 4 * kMiB;
/** A larger clone gets memory of its own, which is freed as soon as it has been read. */
constexpr size_t kMaxLaneClone = 16 * kMiB;

kj::Array<const uint8_t> copyOf(const Parts& parts) {
  auto copy = kj::heapArray<uint8_t>(parts.size());
  parts.copyTo(copy.begin());
  return copy;
}

/** Lets the message's clone be `bytes` themselves, which `keeper` keeps in place. */
template <typename Keeper>
void lend(Message& message, Bytes bytes, Keeper keeper) {
  message.clone = kj::arrayPtr(bytes.data(), bytes.size()).attach(std::move(keeper));
  message.isVolatile = true;
}

capnp::MessageSize sizeOfMessage(const Parts& clone, const MemoryRef& spilled, const Attachments& attachments) {
  return sizeHint((spilled ? 0 : clone.size()) + (8 * attachments.ports.size()) + (16 * attachments.memory.size()) +
                  64);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation throws, and that ends the context.
Port::~Port() {
  if (std::holds_alternative<Remote>(peer_)) {
    if (remote().use == Use::kWorker) ports_.spares_.dropAllOn(id());
    ports_.spares_.takeBack(*this);
  }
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

void Port::post(const Parts& clone, Attachments&& attachments) {
  const bool plain = attachments.ports.empty() && attachments.memory.empty();
  if (std::holds_alternative<Remote>(peer_) && plain && !peerClosed_ && postOnLane(clone)) return;
  post(clone, stage(clone), std::move(attachments));
}

MemoryRef Port::stage(const Parts& clone) {
  if (std::holds_alternative<Local>(peer_)) ports_.memory_.makeRoom(clone.size());
  const bool spills = clone.size() > kMaxInlineClone && std::holds_alternative<Remote>(peer_);
  return spills ? ports_.memory_.allocate(clone.size(), clone) : nullptr;
}

void Port::post(const Parts& clone, MemoryRef staged, Attachments&& attachments) {
  if (const auto* local = std::get_if<Local>(&peer_)) {
    bump(ports_.link_.vitals().messageBalance);
    local->peer->append(
        Stored{.message = {copyOf(clone), std::move(attachments)}, .spilled = nullptr, .turn = ++ports_.lastTurn_});
  } else if (std::holds_alternative<Remote>(peer_) && !peerClosed_ && !isPeerDone()) {
    const Note spare = ports_.spares_.lend(*this, attachments);
    const bool mayTakeLane = spare != 0 && !staged && attachments.memory.empty();
    if (!mayTakeLane || !postOnLane(clone, spare)) postByCall(clone, staged, attachments, spare);
  }
  staged.reset();
  attachments = {};
  ports_.flush();
}

bool Port::postOnLane(const Parts& clone, Note spare) {
  Remote& remote = this->remote();
  if (remote.use == Use::kBroadcast) return postOnBroadcastLane(clone);
  if (!remote.lane || !remote.lane->ring.tryWrite(bytesOf(spare), clone)) {
    const bool worthIt = remote.lane || ++remote.run > kRunBeforeLane || clone.size() >= kLargeClone;
    if (!worthIt || clone.size() > kMaxLaneClone || isPeerDone()) return false;
    if (!remote.lane) ports_.makeRoomForLane(remote.id);
    const size_t grown = remote.lane ? std::min(2 * remote.lane->memory->size(), kGrownLaneBytes) : 0;
    const size_t fitting = ringBytesFor(sizeof spare + clone.size() + (clone.size() / 4));
    if (!openLane(roundUp(std::max({kFirstLaneBytes, grown, fitting}), kPageBytes))) return false;
    if (!remote.lane->ring.tryWrite(bytesOf(spare), clone)) return false;
  }
  remote.lane->wakeReader();
  expectReply();
  return true;
}

bool Port::postOnBroadcastLane(const Parts& clone) {
  Remote& remote = this->remote();
  if (!remote.lane) {
    if (++remote.run <= kRunBeforeLane || clone.size() > kFirstLaneBytes / 4) return false;
    ports_.makeRoomForLane(remote.id);
    if (!openLane(kFirstLaneBytes)) return false;
  }
  const Note postedAt = toTicks(Clock::now());
  if (!remote.lane->ring.tryWrite(bytesOf(postedAt), clone)) return false;
  if (!remote.lane->ring.mustWakeReader()) return true;
  auto request = ports_.link_.supervisor().flushLaneRequest(sizeHint());
  request.setPort(remote.id);
  ports_.link_.tell(kj::mv(request));
  ports_.flush();
  return true;
}

void Port::OutLane::wakeReader() {
  if (ring.mustWakeReader()) eventfd_write(memory->doorbell(), 1);
}

void Port::postByCall(const Parts& clone, const MemoryRef& spilled, Attachments& attachments, Note spare) {
  Remote& remote = this->remote();
  if (!attachments.ports.empty() || !attachments.memory.empty()) remote.run = 0;
  prepareToLeave(attachments.ports);
  if (remote.use != Use::kBroadcast) {
    // This entry ends the lane for its reader.
    remote.lane.reset();
    ports_.grownLanes_.erase(this);
  }

  auto request = ports_.link_.supervisor().postRequest(sizeOfMessage(clone, spilled, attachments));
  request.setPort(remote.id);
  describe(request.initMessage(), clone, spilled, attachments);
  request.getMessage().setSpare(spare);
  if (!remote.lane) return ports_.link_.tell(kj::mv(request));
  // Or the supervisor could find the next broadcast in the lane before it has read this one.
  ports_.link_.call(kj::mv(request));
}

bool Port::openLane(size_t bytes) {
  try {
    const MemoryRef memory = ports_.memory_.openLane(id(), bytes);
    remote().lane.emplace(memory, RingWriter(memory->bytes()));
  } catch (const std::runtime_error&) {
    // A lane is only a shortcut.
    remote().run = 0;
    return false;
  }
  if (bytes > kFirstLaneBytes) ports_.grownLanes_.insert(this);
  ports_.flush();
  return true;
}

void Port::endLane() {
  Remote& remote = this->remote();
  if (!remote.lane) return;
  remote.lane.reset();
  remote.run = 0;
  ports_.grownLanes_.erase(this);
  auto request = ports_.link_.supervisor().endLaneRequest(sizeHint());
  request.setPort(remote.id);
  ports_.link_.tell(kj::mv(request));
}

bool Port::isPeerDone() {
  const InLane* lane = openLaneAtFront();
  return lane != nullptr && inbox_.size() == 1 && lane->ring->header().writerDone != 0;
}

void Port::describe(wire::Message::Builder out, const Parts& clone, const MemoryRef& spilled,
                    Attachments& attachments) {
  if (spilled) {
    spilled->describe(out.getClone().initSpilled());
  } else {
    clone.copyTo(out.getClone().initInline(clone.size()).begin());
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
  lookAway();
  ports_.markReady(*this);
}

std::optional<Message> Port::takeNow() {
  // Only a port that has been started asks for what follows a lane.
  const bool wasStarted = std::exchange(started_, true);
  KJ_DEFER(if (!wasStarted) stop());
  for (bool mayHaveMore = true; mayHaveMore;) {
    if (auto delivery = take()) {
      if (auto* message = std::get_if<Message>(&*delivery)) return std::move(*message);
      closeTaken_ = false;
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
  if (!std::holds_alternative<Remote>(peer_) || peerClosed_) return;
  // One batch at a time, so that a backlog stays with the supervisor and is charged to its sender.
  // While a lane is being read, the waiting call is what tells of its end.
  if (inbox_.empty() || ((started_ || watching_) && hasOnlyALane())) read();
}

void Port::read() {
  if (std::exchange(remote().reading, true)) return;
  auto request = ports_.link_.supervisor().readRequest(sizeHint());
  request.setPort(id());
  ports_.link_.expect(kj::mv(request), [&ports = ports_, id = id()](auto& answer) {
    const auto found = ports.remote_.find(id);
    // If the port was closed meanwhile, a stand-in closes what came for it.
    Port standIn(ports);
    Port& port = found == ports.remote_.end() ? standIn : *found->second;
    port.accept(answer.getEntries());
    ports.spares_.review(port);
  });
}

void Port::accept(capnp::List<wire::Entry>::Reader entries) {
  if (auto* remote = std::get_if<Remote>(&peer_)) remote->reading = false;
  for (const auto entry : entries) {
    if (entry.isMessage()) {
      const auto message = entry.getMessage();
      Stored stored;
      stored.spare = message.getSpare();
      if (const auto clone = message.getClone(); clone.isSpilled()) {
        stored.spilled = ports_.memory_.adopt(clone.getSpilled());
      } else {
        stored.message.clone = copyOf(Bytes(clone.getInline()));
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
  peerClosed_ = peerClosed_ || std::holds_alternative<Closed>(entry);
  inbox_.push_back(std::move(entry));
  updateHold();
  ports_.markReady(*this);
}

std::optional<Delivery> Port::take(bool messagesToo) {
  std::optional<Delivery> taken;
  while (!taken && !inbox_.empty()) {
    Entry& entry = inbox_.front();
    if (auto* closed = std::get_if<Closed>(&entry)) {
      if (!std::exchange(closeTaken_, true)) taken = std::move(*closed);
    } else if (discarding_) {
      // Dropped with the entry.
    } else if (auto* stored = std::get_if<Stored>(&entry)) {
      if (!messagesToo) return lookAway();
      taken = takeStored(*stored);
    } else if (auto* lane = std::get_if<InLane>(&entry)) {
      // Checked first: all that was written before the next entry is visible once that has arrived.
      const bool ended = inbox_.size() > 1;
      try {
        open(*lane);
        const auto size = lane->ring->peek();
        if (size > sizeof(Note) && !messagesToo) return lookAway();
        if (size) taken = size == sizeof(Note) ? takeClosingFrame(*lane) : takeFrame(*lane);
        if (size || !ended) break;
      } catch (const std::runtime_error&) {
        if (messagesToo) taken = Message{};
      }
    }
    popEntry();
  }
  // `Closed` may be next now.
  if (!started_) ports_.markReady(*this);
  prefetch();
  return taken;
}

size_t Port::countWaiting() {
  if (inbox_.empty()) return 0;
  if (const auto* stored = std::get_if<Stored>(&inbox_.front())) return stored->turn == 0 ? inbox_.size() : 0;
  const InLane* lane = openLaneAtFront();
  return lane != nullptr ? lane->ring->framesWaiting() : 0;
}

Bytes Port::peekPlain(MutableBytes room) {
  if (!started_ || discarding_ || inbox_.empty()) return {};
  if (const InLane* lane = openLaneAtFront()) {
    try {
      const size_t size = lane->ring->peek().value_or(0);
      if (size < sizeof(Note) || size > room.size()) return {};
      lane->ring->copy(room.first(size));
      Note spare = 0;
      std::memcpy(&spare, room.data(), sizeof spare);
      return spare == 0 ? room.first(size).subspan(sizeof spare) : Bytes();
    } catch (const BrokenRing&) {
      return {};
    }
  }
  const auto* stored = std::get_if<Stored>(&inbox_.front());
  if (stored == nullptr || stored->turn != 0 || stored->spare != 0) return {};
  const auto& [clone, attachments, _] = stored->message;
  if (clone.size() > room.size() || !attachments.ports.empty() || !attachments.memory.empty()) return {};
  std::ranges::copy(clone, room.begin());
  return room.first(clone.size());
}

void Port::dropPeeked() {
  if (const InLane* lane = openLaneAtFront()) return lane->ring->pop();
  popEntry();
  prefetch();
}

std::optional<Message> Port::takeStored(Stored& stored) {
  Message& message = stored.message;
  if (stored.spare == SpareChannels::kOffer && message.attachments.ports.size() == 1) {
    ports_.spares_.borrow(*this, std::move(message.attachments.ports.front()));
    return std::nullopt;
  }
  try {
    if (stored.spilled) lend(message, stored.spilled->bytes(), stored.spilled);
  } catch (const std::runtime_error&) {
    message.clone = nullptr;
  }
  attachSpare(message, stored.spare);
  return std::move(message);
}

std::optional<Delivery> Port::takeClosingFrame(InLane& lane) {
  lane.ring->pop();
  // Only the supervisor can say that a worker has ended.
  if (remote().use != Use::kChannel) return Message{};
  peerClosed_ = true;
  updateHold();
  return std::exchange(closeTaken_, true) ? std::nullopt : std::optional<Delivery>(Closed{});
}

Message Port::takeFrame(InLane& lane) {
  RingReader& ring = *lane.ring;
  Note spare = 0;
  ring.copy(mutableBytesOf(spare));
  const size_t size = ring.frameBytes() - sizeof spare;
  Message message;
  if (const auto frame = size >= kLargeFrame ? ring.view() : std::nullopt) {
    // Reading a value can run a script, which could close the port.
    lend(message, frame->subspan(sizeof spare), kj::defer([lane] { lane.ring->pop(); }));
  } else {
    auto copy = kj::heapArray<uint8_t>(size);
    ring.copy(copy, sizeof spare);
    ring.pop();
    message.clone = kj::mv(copy);
  }
  attachSpare(message, spare);
  return message;
}

void Port::attachSpare(Message& message, Note name) {
  if (name == 0) return;
  if (auto port = ports_.spares_.take(*this, name)) message.attachments.ports.push_back(std::move(port));
}

void Port::open(InLane& lane) {
  if (lane.ring) return;
  auto ring = std::make_shared<RingReader>(lane.memory->bytes());
  ports_.watch(id(), lane.memory->doorbell());
  lane.ring = std::move(ring);
}

void Port::tryOpenLaneAtFront() {
  try {
    if (hasOnlyALane()) open(std::get<InLane>(inbox_.front()));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): `take` tries again, and reports it.
  }
}

/** Watches the lane again, so that a peer that answers soon need not ring. */
void Port::expectReply() {
  ports_.hasPosted_ = true;
  if (readyPlace_ || !started_) return;
  if (const InLane* lane = openLaneAtFront()) lane->ring->header().readerAsleep = 0;
  ports_.markReady(*this);
}

/** Leaves what is next for later. */
std::nullopt_t Port::lookAway() {
  ports_.unmarkReady(*this);
  if (const InLane* lane = openLaneAtFront()) {
    lane->ring->header().readerAsleep = 0;
    lane->ring->header().readerAway = 1;
  }
  return std::nullopt;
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
  lookAway();
}

void Port::takeOver(Port& other) {
  peer_.emplace<Remote>(std::move(other.remote()));
  other.peer_ = Gone{};
  inbox_.splice(inbox_.end(), other.inbox_);
  ports_.remote_[id()] = this;
  updateHold();
  ports_.markReady(*this);
}

/** After `emptyRing`. */
void Port::rewindLanes() {
  const MemoryRef out = remote().lane->memory;
  remote().lane.emplace(out, RingWriter(out->bytes()));
  if (InLane* in = openLaneAtFront()) in->ring = std::make_shared<RingReader>(in->memory->bytes());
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
  const Remote& remote = this->remote();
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
        stored->spilled = stage(Bytes(stored->message.clone));
      } catch (const std::runtime_error&) {
        // Arrives as a `messageerror`.
        stored->message.clone = nullptr;
      }
    }
    auto request = ports_.link_.supervisor().unreadRequest(
        stored != nullptr ? sizeOfMessage(Bytes(stored->message.clone), stored->spilled, stored->message.attachments)
                          : sizeHint());
    request.setPort(id());
    auto out = request.initEntry();
    if (stored != nullptr) {
      describe(out.initMessage(), Bytes(stored->message.clone), stored->spilled, stored->message.attachments);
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

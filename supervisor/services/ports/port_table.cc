#include "supervisor/services/ports/port_table.h"

#include <algorithm>
#include <ranges>

#include "supervisor/base/violation.h"

namespace bulkhead {
namespace {

/** A read stops at this many bytes, counted as they are charged. */
constexpr size_t kBatchBytes = 64 * kKiB;
constexpr size_t kParkedBytes = 4 * kKiB;
/** Counting a flood must not hold up the loop, so a queue's later entries each count as one message. */
constexpr size_t kEntriesLookedAt = 1024;

bool isBroadcast(const End& end) { return std::holds_alternative<End::Topic>(end.peer); }

Entry popFront(End& end) {
  if (auto* broadcasts = std::get_if<Broadcasts>(&end.queue.front())) {
    std::shared_ptr<const QueuedMessage> message(broadcasts->all, &(*broadcasts->all)[broadcasts->next++].message);
    if (!broadcasts->skipThoseOf(end)) end.queue.pop_front();
    return message;
  }
  Entry entry = std::move(end.queue.front());
  end.queue.pop_front();
  return entry;
}

}  // namespace

PortTable::~PortTable() {
  // No reader may run for a context that is gone, and closing one of its ends can wake another.
  for (auto& [id, handle] : handles_) handle.end->reader = nullptr;
  for (auto& [id, handle] : handles_) {
    if (!handle.borrowed) switchboard_.close(*handle.end);
  }
  for (auto& [ticket, parked] : parked_) parked.region->removeWaiter(parked.place);
  for (auto& [id, hold] : regions_) hold.region->removeHolder(account_);
}

PortTable::Handle& PortTable::handle(ipc::PortId port) {
  const auto found = handles_.find(port);
  require(found != handles_.end(), "it named a port that it does not hold");
  return found->second;
}

End& PortTable::channelEnd(ipc::PortId port) {
  End& end = *handle(port).end;
  require(!isBroadcast(end), "it used a broadcast as a channel");
  return end;
}

void PortTable::checkFresh(ipc::PortId port) const {
  require(port % 2 == 1 && !handles_.contains(port), "it chose a port id that is not free");
}

void PortTable::openChannel(ipc::PortId first, ipc::PortId second) {
  checkFresh(first);
  checkFresh(second);
  require(first != second, "it gave both ends of a channel one id");
  const auto ends = switchboard_.openChannel(account_);
  handles_.emplace(first, Handle{.end = ends[0]});
  handles_.emplace(second, Handle{.end = ends[1]});
}

void PortTable::openBroadcast(ipc::PortId port, std::string name) {
  checkFresh(port);
  require(topics_.insert(name).second, "it opened one broadcast twice");
  handles_.emplace(port, Handle{.end = switchboard_.openBroadcast(std::move(name), account_), .pinned = true});
}

End& PortTable::openWorkerChannel(ipc::PortId port) {
  checkFresh(port);
  const auto ends = switchboard_.openChannel(account_);
  handles_.emplace(port, Handle{.end = ends[0], .pinned = true});
  return *ends[1];
}

void PortTable::borrow(ipc::PortId port, End& end) {
  handles_.emplace(port, Handle{.end = &end, .pinned = true, .borrowed = true});
}

std::shared_ptr<QueuedMessage> PortTable::pack(ipc::PortId port, const Parcel& parcel) {
  auto message = std::make_shared<QueuedMessage>();
  message->clone.assign_range(parcel.clone);
  message->spare = parcel.spare;
  const auto sent = [&](ipc::MemoryId memory) {
    const auto& held = region(memory);
    require(!held->isLane(), "it sent a lane as data");
    held->billTo(account_);
    return held;
  };
  if (parcel.spilled) message->spilled = sent(*parcel.spilled);
  for (const ipc::MemoryId memory : parcel.memory) message->memory.push_back(sent(memory));

  // All are checked before any is taken, so that each end always has exactly one owner.
  std::unordered_set<ipc::PortId> seen{port};
  for (const ipc::PortId moved : parcel.ports) {
    const Handle& leaving = handle(moved);
    require(!leaving.pinned && !leaving.reader && seen.insert(moved).second, "it sent a port that cannot move");
  }
  for (const ipc::PortId moved : parcel.ports) {
    message->ports.push_back(handles_.extract(moved).mapped().end);
    message->ports.back()->lane.reset();
  }
  return message;
}

void PortTable::post(ipc::PortId port, const Parcel& parcel) {
  End& end = parcel.ports.empty() ? *handle(port).end : channelEnd(port);
  auto message = pack(port, parcel);
  message->charge = Charge(account_, message->weight() + (kEntryBytes * switchboard_.audienceOf(end)));
  switchboard_.send(end, std::move(message));
}

bool PortTable::hasRoomForLane(ipc::PortId port) {
  const End& end = *handle(port).end;
  return !isBroadcast(end) || switchboard_.hasRoomForLane(end);
}

void PortTable::openLane(ipc::PortId port, const std::shared_ptr<Region>& lane) {
  End& end = *handle(port).end;
  if (isBroadcast(end)) {
    require(lane->size() <= ipc::kFirstLaneBytes, "it asked for a broadcast lane that is too large");
    switchboard_.openBroadcastLane(end, lane, account_);
    return hold(lane);
  }
  hold(lane);
  switchboard_.send(end, Lane{lane});
}

void PortTable::flushLane(ipc::PortId port) { switchboard_.drainLanes(*handle(port).end); }

void PortTable::endLane(ipc::PortId port) {
  End& end = *handle(port).end;
  if (isBroadcast(end)) return switchboard_.endBroadcastLane(end);
  switchboard_.send(end, LaneEnd{{account_, kEntryBytes}});
}

void PortTable::read(ipc::PortId port, Reader reader) {
  Handle& reading = handle(port);
  require(!reading.reader, "it read one port twice at once");
  reading.reader = std::move(reader);
  End& end = *reading.end;
  const auto deliver = [this, &reading] {
    if (!isGone_) answerRead(reading, takeBatch(*reading.end));
  };
  if (end.queue.empty()) switchboard_.drainLanes(end);
  if (end.queue.empty() && !std::holds_alternative<PeerClosed>(end.peer)) {
    end.reader = deliver;
  } else {
    deliver();
  }
}

void PortTable::answerRead(Handle& handle, std::vector<Taken> batch) {
  std::exchange(handle.reader, nullptr)(std::move(batch));
}

std::vector<Taken> PortTable::takeBatch(End& end) {
  std::vector<Taken> batch;
  for (size_t bytes = 0; bytes < kBatchBytes && !end.queue.empty();) {
    const Entry& entry = batch.emplace_back(take(end)).entry;
    const auto* message = std::get_if<std::shared_ptr<const QueuedMessage>>(&entry);
    bytes += message != nullptr ? (*message)->weight() : kEntryBytes;
    // What rides beside a message is its sender's to pay for until the receiver is ready for it.
    if (message == nullptr) continue;
    if ((*message)->spilled) bytes += (*message)->spilled->size();
    for (const auto& memory : (*message)->memory) bytes += memory->size();
  }
  if (const auto* closed = std::get_if<PeerClosed>(&end.peer); closed != nullptr && end.queue.empty()) {
    batch.push_back({.entry = *closed});
  }
  return batch;
}

Taken PortTable::take(End& end) {
  Taken taken{.entry = popFront(end)};
  end.lane.reset();
  if (const auto* lane = std::get_if<Lane>(&taken.entry)) {
    hold(lane->region);
    regions_.at(lane->region->id()).isLaneToRead = true;
    end.lane = lane->region;
  } else if (const auto* message = std::get_if<std::shared_ptr<const QueuedMessage>>(&taken.entry)) {
    messagesHandedOver_++;
    if ((*message)->spilled) hold((*message)->spilled);
    for (const auto& memory : (*message)->memory) {
      hold(memory);
      memory->billTo(account_);
    }
    for (End* carried : (*message)->ports) {
      handles_.emplace(lastId_ += 2, Handle{.end = carried});
      carried->charge.moveTo(account_);
      taken.ports.push_back(lastId_);
    }
  }
  return taken;
}

void PortTable::pause(ipc::PortId port) {
  Handle& paused = handle(port);
  paused.end->reader = nullptr;
  if (paused.reader) answerRead(paused, {});
}

void PortTable::putBack(ipc::PortId port, Entry entry) { handle(port).end->queue.push_front(std::move(entry)); }

void PortTable::unread(ipc::PortId port, const Parcel& parcel) {
  checkMovable(port);
  auto message = pack(port, parcel);
  message->charge = Charge(account_, message->weight());
  putBack(port, std::move(message));
}

void PortTable::unreadLane(ipc::PortId port, ipc::MemoryId lane) {
  checkMovable(port);
  require(region(lane)->isLane(), "it put data back as a lane");
  regions_.at(lane).isLaneToRead = false;
  putBack(port, Lane{.region = region(lane), .charge = {account_, kEntryBytes}});
}

void PortTable::unreadLaneEnd(ipc::PortId port) {
  checkMovable(port);
  putBack(port, LaneEnd{{account_, kEntryBytes}});
}

void PortTable::checkMovable(ipc::PortId port) {
  const Handle& leaving = handle(port);
  require(!leaving.pinned && !leaving.reader, "it put an entry back on a port that cannot move");
}

void PortTable::close(ipc::PortId port) {
  pause(port);
  const Handle closing = std::move(handles_.extract(port).mapped());
  if (const auto* topic = std::get_if<End::Topic>(&closing.end->peer)) topics_.erase(topic->name);
  if (!closing.borrowed) switchboard_.close(*closing.end);
}

void PortTable::hold(const std::shared_ptr<Region>& region) {
  Hold& hold = regions_[region->id()];
  if (hold.count++ > 0) return;
  hold.region = region;
  region->addHolder(account_);
}

void PortTable::release(ipc::MemoryId memory) {
  const auto released = region(memory);
  if (--regions_.at(memory).count > 0) return;
  regions_.erase(memory);
  released->removeHolder(account_);
}

const std::shared_ptr<Region>& PortTable::region(ipc::MemoryId memory) {
  const auto found = regions_.find(memory);
  require(found != regions_.end(), "it named memory that it does not hold");
  return found->second.region;
}

void PortTable::park(ipc::MemoryId memory, uint64_t offset, uint64_t ticket, std::function<void(bool)> answer) {
  const auto& shared = region(memory);
  require(!parked_.contains(ticket), "it waited twice with one ticket");
  const auto place = shared->addWaiter(offset, [this, ticket] { wakeParked(ticket, true); });
  parked_.emplace(ticket, Parked{shared, place, std::move(answer), {account_, kParkedBytes}});
}

void PortTable::unpark(uint64_t ticket) {
  // A notify may have come first.
  if (parked_.contains(ticket)) wakeParked(ticket, false);
}

void PortTable::notify(ipc::MemoryId memory, uint64_t offset, uint32_t count, std::function<void(uint32_t)> answer) {
  const auto& shared = region(memory);
  switchboard_.chores().add(
      [shared, offset, count, last = shared->lastWaiter(), woken = uint32_t{0}, answer = std::move(answer)]() mutable {
        const bool wokeOne = woken < count && shared->wakeOne(offset, last);
        if (wokeOne) {
          woken++;
        } else {
          answer(woken);
        }
        return wokeOne;
      });
}

bool PortTable::releaseOne() {
  isGone_ = true;
  if (!parked_.empty()) {
    wakeParked(parked_.begin()->first, false);
  } else if (!handles_.empty()) {
    close(handles_.begin()->first);
  } else if (!regions_.empty()) {
    regions_.begin()->second.count = 1;
    release(regions_.begin()->first);
  } else {
    return false;
  }
  return true;
}

void PortTable::wakeParked(uint64_t ticket, bool notified) {
  const Parked parked = std::move(parked_.extract(ticket).mapped());
  parked.region->removeWaiter(parked.place);
  parked.answer(notified);
}

bool PortTable::hasUnreadFrames() const {
  return std::ranges::any_of(handles_, [this](const auto& item) {
    const Handle& held = item.second;
    if (!held.reader) return false;
    const auto lane = held.end->lane.lock();
    return !held.end->queue.empty() || (lane && regions_.contains(lane->id()) && lane->hasUnreadFrames());
  });
}

uint64_t PortTable::unreadMessages(uint32_t balance) const {
  uint64_t count = std::max(static_cast<int32_t>(messagesHandedOver_ + balance), 0);
  for (const auto& [id, hold] : regions_) count += hold.isLaneToRead ? hold.region->unreadFrames() : 0;
  for (const auto& [id, handle] : handles_) {
    count += handle.end->queue.size();
    if (const auto* topic = std::get_if<End::Topic>(&handle.end->peer)) {
      count += topic->audience->lanes.unreadFor(*handle.end);
    }
    for (const Entry& entry : handle.end->queue | std::views::take(kEntriesLookedAt)) {
      if (const auto* lane = std::get_if<Lane>(&entry)) count += lane->region->unreadFrames();
      if (const auto* some = std::get_if<Broadcasts>(&entry)) count += some->all->size() - some->next;
      if (!std::holds_alternative<std::shared_ptr<const QueuedMessage>>(entry)) count--;
    }
  }
  return count;
}

}  // namespace bulkhead

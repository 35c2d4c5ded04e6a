#include "supervisor/services/ports/switchboard.h"

namespace bulkhead {
namespace {

/** An end, its handle and its waiting `read` in the RPC system. */
constexpr size_t kEndBytes = 4 * kKiB;
/** In one tab. Each takes one of the supervisor's mappings, which all tabs share. */
constexpr size_t kMaxBroadcastLanes = 32;
/** Waking more listeners than this is a chore. */
constexpr size_t kFewListeners = 8;

void wake(End& end) {
  if (end.reader) std::exchange(end.reader, nullptr)();
}

void append(End& end, Entry entry) {
  end.queue.push_back(std::move(entry));
  wake(end);
}

std::span<End* const> portsIn(const Entry& entry) {
  const auto* message = std::get_if<std::shared_ptr<const QueuedMessage>>(&entry);
  return message != nullptr ? std::span<End* const>((*message)->ports) : std::span<End* const>();
}

}  // namespace

bool Broadcasts::skipThoseOf(const End& listener) {
  while (next < all->size() && (*all)[next].sender == &listener) next++;
  return next < all->size();
}

void Switchboard::link(Pool& pool) {
  if (std::exchange(isLinked_, true)) return;
  if (const auto others = pool.lock()) {
    others->splice(others->end(), *ends_);
    ends_ = others;
  }
  pool = ends_;
}

End& Switchboard::create(const std::shared_ptr<Account>& payer, size_t extraBytes) {
  End& end = ends_->emplace_front();
  end.place = ends_->begin();
  end.charge = Charge(payer, kEndBytes + extraBytes);
  return end;
}

std::array<End*, 2> Switchboard::openChannel(const std::shared_ptr<Account>& payer) {
  End& first = create(payer, 0);
  End& second = create(payer, 0);
  first.peer = &second;
  second.peer = &first;
  return {&first, &second};
}

End* Switchboard::openBroadcast(std::string name, const std::shared_ptr<Account>& payer) {
  End& end = create(payer, 3 * name.size());
  Audience& audience = (*topics_)[name];
  drainLanes(audience);
  end.peer = End::Topic{.name = std::move(name),
                        .audience = &audience,
                        .place = audience.ends.insert(audience.ends.end(), &end),
                        .self = std::make_shared<End*>(&end)};
  return &end;
}

void Switchboard::send(End& from, Entry entry) {
  if (End* const* peer = std::get_if<End*>(&from.peer)) {
    append(**peer, std::move(entry));
  } else if (const auto* topic = std::get_if<End::Topic>(&from.peer)) {
    drainLanes(*topic->audience);
    // All get it before any is woken, so that all hear broadcasts in one order.
    for (End* listener : topic->audience->ends) {
      if (listener != &from) listener->queue.emplace_back(std::get<std::shared_ptr<const QueuedMessage>>(entry));
    }
    wakeListeners(*topic->audience);
  } else {
    closing_.append_range(portsIn(entry));
    dropSoon();
  }
}

bool Switchboard::hasRoomForLane(const End& from) const {
  const auto& topic = std::get<End::Topic>(from.peer);
  return !topic.hasLane && !topic.audience->lanes.isFull() && broadcastLanes_ < kMaxBroadcastLanes;
}

void Switchboard::openBroadcastLane(End& from, const std::shared_ptr<Region>& lane, std::shared_ptr<Account> payer) {
  auto& topic = std::get<End::Topic>(from.peer);
  topic.audience->lanes.add(from, lane, std::move(payer));
  topic.hasLane = true;
  broadcastLanes_++;
}

void Switchboard::endBroadcastLane(End& from) {
  auto& topic = std::get<End::Topic>(from.peer);
  if (!std::exchange(topic.hasLane, false)) return;
  drainLanes(*topic.audience);
  topic.audience->lanes.remove(from);
  broadcastLanes_--;
}

void Switchboard::drainLanes(const End& end) {
  if (const auto* topic = std::get_if<End::Topic>(&end.peer)) drainLanes(*topic->audience);
}

void Switchboard::drainLanes(Audience& audience) {
  auto drained = audience.lanes.drain(audience.ends.size());
  if (drained.empty()) return;
  const auto all = std::make_shared<const std::vector<Broadcast>>(std::move(drained));
  for (End* listener : audience.ends) {
    if (Broadcasts broadcasts{all}; broadcasts.skipThoseOf(*listener)) listener->queue.emplace_back(broadcasts);
  }
  wakeListeners(audience);
}

void Switchboard::wakeListeners(const Audience& audience) {
  std::vector<std::weak_ptr<End*>> sleepers;
  size_t woken = 0;
  for (End* listener : audience.ends) {
    if (!listener->reader || listener->queue.empty()) continue;
    if (woken++ < kFewListeners) {
      wake(*listener);
    } else {
      sleepers.push_back(std::get<End::Topic>(listener->peer).self);
    }
  }
  if (sleepers.empty()) return;
  chores_.add([sleepers = std::move(sleepers), next = size_t{0}]() mutable {
    if (const auto end = sleepers[next++].lock(); end && !(*end)->queue.empty()) wake(**end);
    return next < sleepers.size();
  });
}

size_t Switchboard::audienceOf(const End& from) const {
  const auto* topic = std::get_if<End::Topic>(&from.peer);
  return topic != nullptr ? topic->audience->ends.size() - 1 : 1;
}

void Switchboard::close(End& end, const PeerClosed& closed) {
  if (std::holds_alternative<End::Topic>(end.peer)) endBroadcastLane(end);
  dropped_.splice(dropped_.end(), end.queue);
  if (End* const* peer = std::get_if<End*>(&end.peer)) {
    (*peer)->peer = closed;
    wake(**peer);
  } else if (const auto* topic = std::get_if<End::Topic>(&end.peer)) {
    topic->audience->ends.erase(topic->place);
    if (topic->audience->ends.empty()) topics_->erase(topic->name);
  }
  ends_->erase(end.place);
  dropSoon();
}

void Switchboard::dropSoon() {
  if ((dropped_.empty() && closing_.empty()) || std::exchange(isDropping_, true)) return;
  chores_.add([weak = std::weak_ptr(self_)] {
    const auto self = weak.lock();
    return self && (*self)->dropOne();
  });
}

bool Switchboard::dropOne() {
  if (!closing_.empty()) {
    End& end = *closing_.back();
    closing_.pop_back();
    close(end);
  } else if (!dropped_.empty()) {
    closing_.append_range(portsIn(dropped_.front()));
    dropped_.pop_front();
  } else {
    isDropping_ = false;
  }
  return isDropping_;
}

bool Switchboard::freeOne() {
  // Other tabs may hold the peers of what is dropped here.
  if (isLinked_ && dropOne()) return true;
  if (std::exchange(isLinked_, false)) {
    // The last to leave a pool frees it, and none may join it meanwhile.
    const auto pool = std::exchange(ends_, std::make_shared<std::list<End>>());
    if (pool.use_count() == 1) ends_->swap(*pool);
  }
  closing_.clear();
  if (!dropped_.empty()) {
    dropped_.pop_front();
  } else if (!ends_->empty()) {
    dropped_.swap(ends_->front().queue);
    ends_->pop_front();
  } else {
    return false;
  }
  return true;
}

}  // namespace bulkhead

#include "supervisor/services/ports/switchboard.h"

namespace bulkhead {
namespace {

/** An end, its handle and its waiting `read` in the RPC system. */
constexpr size_t kEndBytes = 4 * kKiB;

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

End& Switchboard::create(const std::shared_ptr<Account>& payer, size_t extraBytes) {
  End& end = ends_.emplace_front();
  end.place = ends_.begin();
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
  auto& listeners = (*topics_)[name];
  end.peer = End::Topic{
      .name = std::move(name), .place = listeners.insert(listeners.end(), &end), .self = std::make_shared<End*>(&end)};
  return &end;
}

void Switchboard::send(End& from, Entry entry) {
  if (End* const* peer = std::get_if<End*>(&from.peer)) {
    append(**peer, std::move(entry));
  } else if (const auto* topic = std::get_if<End::Topic>(&from.peer)) {
    broadcast(from, topic->name, std::get<std::shared_ptr<const QueuedMessage>>(entry));
  } else {
    closing_.append_range(portsIn(entry));
    dropSoon();
  }
}

void Switchboard::broadcast(const End& from, const std::string& name,
                            const std::shared_ptr<const QueuedMessage>& message) {
  // All get it at once, so that all hear broadcasts in one order. Waking them is what takes time.
  std::vector<std::weak_ptr<End*>> sleepers;
  for (End* listener : topics_->at(name)) {
    if (listener == &from) continue;
    listener->queue.emplace_back(message);
    if (listener->reader) sleepers.push_back(std::get<End::Topic>(listener->peer).self);
  }
  if (sleepers.empty()) return;
  chores_.add([sleepers = std::move(sleepers), next = size_t{0}]() mutable {
    if (const auto end = sleepers[next++].lock(); end && !(*end)->queue.empty()) wake(**end);
    return next < sleepers.size();
  });
}

size_t Switchboard::audienceOf(const End& from) const {
  const auto* topic = std::get_if<End::Topic>(&from.peer);
  return topic != nullptr ? topics_->at(topic->name).size() - 1 : 1;
}

void Switchboard::close(End& end, const PeerClosed& closed) {
  dropped_.splice(dropped_.end(), end.queue);
  if (End* const* peer = std::get_if<End*>(&end.peer)) {
    (*peer)->peer = closed;
    wake(**peer);
  } else if (const auto* topic = std::get_if<End::Topic>(&end.peer)) {
    auto& listeners = topics_->at(topic->name);
    listeners.erase(topic->place);
    if (listeners.empty()) topics_->erase(topic->name);
  }
  ends_.erase(end.place);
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
  closing_.clear();
  if (!dropped_.empty()) {
    dropped_.pop_front();
  } else if (!ends_.empty()) {
    dropped_.swap(ends_.front().queue);
    ends_.pop_front();
  } else {
    return false;
  }
  return true;
}

}  // namespace bulkhead

#include "supervisor/ports/switchboard.h"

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
  const auto* message = std::get_if<std::shared_ptr<const Message>>(&entry);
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
  end.peer = End::Topic{.name = std::move(name), .place = listeners.insert(listeners.end(), &end)};
  return &end;
}

void Switchboard::send(End& from, Entry entry) {
  if (End* const* peer = std::get_if<End*>(&from.peer)) {
    append(**peer, std::move(entry));
  } else if (const auto* topic = std::get_if<End::Topic>(&from.peer)) {
    for (End* listener : topics_->at(topic->name)) {
      if (listener != &from) append(*listener, std::get<std::shared_ptr<const Message>>(entry));
    }
  } else {
    for (End* carried : portsIn(entry)) close(*carried);
  }
}

size_t Switchboard::audienceOf(const End& from) const {
  const auto* topic = std::get_if<End::Topic>(&from.peer);
  return topic != nullptr ? topics_->at(topic->name).size() - 1 : 1;
}

void Switchboard::close(End& end, const Closed& closed) {
  // Queues hold ends that have queues, to any depth: this is a loop, not a recursion.
  std::vector<End*> closing{&end};
  while (!closing.empty()) {
    End& current = *closing.back();
    closing.pop_back();
    for (const Entry& entry : current.queue) closing.append_range(portsIn(entry));
    if (End* const* peer = std::get_if<End*>(&current.peer)) {
      (*peer)->peer = &current == &end ? closed : Closed{};
      wake(**peer);
    } else if (const auto* topic = std::get_if<End::Topic>(&current.peer)) {
      auto& listeners = topics_->at(topic->name);
      listeners.erase(topic->place);
      if (listeners.empty()) topics_->erase(topic->name);
    }
    ends_.erase(current.place);
  }
}

}  // namespace bulkhead

// Drives the supervisor's ports with random calls, and compares all that comes out with a plain model.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <ranges>

#include "ipc/base/architecture.h"
#include "supervisor/services/ports/port_table.h"

namespace bulkhead {
namespace {

using ipc::MemoryId;
using ipc::PortId;

/** What the model keeps of an entry. A message is known by its clone, which no other has. */
struct Item {
  enum Kind : uint8_t { kMessage, kLane, kLaneEnd } kind;
  std::string clone{};
  std::vector<size_t> ends{};
  /** A lane's memory, or a message's spilled clone and then its attachments. */
  std::vector<MemoryId> memory{};
};

/** Ends are numbers, and each has a queue. */
struct Model {
  struct End {
    std::optional<size_t> peer{};
    std::optional<std::string> topic{};
    std::deque<Item> queue{};
  };

  void send(size_t from, const Item& item) {
    const End& sender = ends.at(from);
    if (sender.peer) {
      ends.at(*sender.peer).queue.push_back(item);
    } else if (sender.topic) {
      for (auto& [number, end] : ends) {
        if (number != from && end.topic == sender.topic) end.queue.push_back(item);
      }
    } else {
      for (const size_t carried : item.ends) close(carried);
    }
  }

  void close(size_t number) {
    const End closed = std::move(ends.extract(number).mapped());
    if (closed.peer) ends.at(*closed.peer).peer.reset();
    for (const Item& item : closed.queue) {
      for (const size_t carried : item.ends) close(carried);
    }
  }

  bool isAlone(size_t number) const { return !ends.at(number).peer && !ends.at(number).topic; }

  std::map<size_t, End> ends;
};

/** A context, and what it believes that it holds. */
struct Actor {
  struct Port {
    size_t end;
    bool reading = false;
  };

  std::shared_ptr<Account> account;
  std::unique_ptr<PortTable> portTable;
  std::map<PortId, Port> ports{};
  std::map<MemoryId, size_t> holds{};
};

class World {
 public:
  explicit World(unsigned seed) : random_(seed) {
    for (Actor& actor : actors_) revive(actor);
  }

  void step() {
    Actor& actor = actors_.at(below(actors_.size()));
    const size_t choice = below(100);
    if (choice < 1) {
      kill(actor);
      revive(actor);
    } else if (choice < 8 || actor.ports.empty()) {
      open(actor);
    } else if (choice < 11) {
      actor.portTable->hold(allocate(actor, Region::Use::kData));
    } else if (choice < 20) {
      release(actor);
    } else {
      usePort(actor, pick(actor.ports));
    }
    checkAnswers();
    checkState();
  }

  /** Ends the tab. Nothing may be left on any account. */
  void finish() {
    for (Actor& actor : actors_) {
      kill(actor);
      checkAnswers();
    }
    // Ends that carry each other are nobody's, and go with the switchboard.
    EXPECT_EQ(switchboard_->size(), model_.ends.size());
    EXPECT_EQ(tab_->used() == 0, model_.ends.empty());
    switchboard_.reset();
    EXPECT_EQ(tab_->used(), 0);
    for (const auto& account : accounts_) EXPECT_EQ(account->used(), 0);
    EXPECT_EQ(*descriptorsLeft_, kDescriptors);
    EXPECT_TRUE(topics_->empty());
    EXPECT_GT(moved_, 0);
  }

 private:
  static constexpr size_t kDescriptors = 100'000;

  struct Answer {
    Actor* actor;
    PortId port;
    std::vector<Taken> batch;
  };

  size_t below(size_t bound) { return random_() % bound; }

  template <typename Map>
  Map::key_type pick(const Map& map) {
    return std::next(map.begin(), static_cast<ptrdiff_t>(below(map.size())))->first;
  }

  PortId freshPort() { return lastPort_ += 2; }

  /** Links the new context to each of the others, since nothing else could bring them together. */
  void revive(Actor& actor) {
    actor.account = accounts_.emplace_back(std::make_shared<Account>(tab_));
    actor.portTable = std::make_unique<PortTable>(*switchboard_, actor.account);
    for (Actor& other : actors_) {
      if (&other == &actor || !other.portTable) continue;
      // A worker's channel cannot move, so it serves only to hand over one end of a channel that can.
      const PortId toOther = freshPort();
      const PortId toActor = freshPort();
      End& borrowed = actor.portTable->openWorkerChannel(toOther);
      other.portTable->borrow(toActor, borrowed);
      const PortId given = openChannel(actor);
      actor.portTable->post(toOther, {.ports = {given}});
      const size_t end = actor.ports.extract(given).mapped().end;
      other.portTable->read(toActor, [&](auto batch) { other.ports[batch.at(0).ports.at(0)] = {.end = end}; });
      actor.portTable->close(toOther);
      other.portTable->close(toActor);
      switchboard_->close(borrowed);
    }
  }

  void kill(Actor& actor) {
    for (const auto& [id, port] : actor.ports) model_.close(port.end);
    actor = {};
  }

  PortId openChannel(Actor& actor) {
    const PortId first = freshPort();
    const PortId second = freshPort();
    actor.portTable->openChannel(first, second);
    actor.ports[first] = {.end = first};
    actor.ports[second] = {.end = second};
    model_.ends[first].peer = second;
    model_.ends[second].peer = first;
    return second;
  }

  void open(Actor& actor) {
    if (below(4) > 0) {
      openChannel(actor);
      return;
    }
    const PortId port = freshPort();
    const std::string topic = below(2) == 0 ? "news" : "";
    const auto isOnTopic = [&](const auto& item) { return model_.ends.at(item.second.end).topic == topic; };
    if (std::ranges::any_of(actor.ports, isOnTopic)) return;
    actor.portTable->openBroadcast(port, topic);
    actor.ports[port] = {.end = port};
    model_.ends[port].topic = topic;
  }

  std::shared_ptr<Region> allocate(Actor& actor, Region::Use use) {
    actor.holds[++lastMemory_]++;
    return std::make_shared<Region>(lastMemory_, (1 + below(32)) * kPageBytes, use, actor.account, quota_, chores_);
  }

  void release(Actor& actor) {
    if (actor.holds.empty()) return;
    const MemoryId memory = pick(actor.holds);
    actor.portTable->release(memory);
    if (--actor.holds[memory] == 0) actor.holds.erase(memory);
  }

  std::optional<MemoryId> pickMemory(Actor& actor, Region::Use use) {
    if (actor.holds.empty()) return std::nullopt;
    const MemoryId memory = pick(actor.holds);
    return actor.portTable->region(memory)->isLane() == (use == Region::Use::kLane) ? std::optional(memory)
                                                                                    : std::nullopt;
  }

  bool isChannel(const Actor::Port& port) { return !model_.ends.at(port.end).topic; }

  /** Fills `item` with a random message for the port `via`, and gives up the ports that go in it. */
  Parcel pack(Actor& actor, PortId via, Item& item) {
    item.clone = std::to_string(++lastMessage_) + std::string(below(10) == 0 ? below(50'000) : 0, '.');
    Parcel parcel{.clone = asBytes(item.clone)};
    if (below(8) == 0) parcel.spilled = pickMemory(actor, Region::Use::kData);
    if (parcel.spilled) item.memory.push_back(*parcel.spilled);
    while (below(4) == 0) {
      if (const auto memory = pickMemory(actor, Region::Use::kData)) parcel.memory.push_back(*memory);
    }
    item.memory.append_range(parcel.memory);
    while (isChannel(actor.ports.at(via)) && below(3) == 0) {
      const PortId id = pick(actor.ports);
      if (id == via || actor.ports[id].reading || !isChannel(actor.ports[id])) continue;
      parcel.ports.push_back(id);
      item.ends.push_back(actor.ports.extract(id).mapped().end);
    }
    return parcel;
  }

  void usePort(Actor& actor, PortId id) {
    Actor::Port& port = actor.ports.at(id);
    const size_t choice = below(100);
    if (choice < 45) {
      Item item{.kind = Item::kMessage};
      actor.portTable->post(id, pack(actor, id, item));
      model_.send(port.end, item);
    } else if (choice < 75 && !port.reading) {
      port.reading = true;
      actor.portTable->read(id, [this, &actor, id](auto batch) { answers_.push_back({&actor, id, std::move(batch)}); });
    } else if (choice < 83) {
      actor.portTable->pause(id);
      EXPECT_EQ(answers_.size(), port.reading ? 1 : 0);
    } else if (choice < 89) {
      actor.portTable->close(id);
      EXPECT_EQ(std::erase_if(answers_, [](const Answer& answer) { return answer.batch.empty(); }), port.reading);
      model_.close(actor.ports.extract(id).mapped().end);
    } else if (isChannel(port) && choice < 95) {
      useLane(actor, id);
    } else if (isChannel(port) && !port.reading) {
      unread(actor, id);
    }
  }

  void useLane(Actor& actor, PortId id) {
    if (below(2) == 0) {
      actor.portTable->endLane(id);
      model_.send(actor.ports.at(id).end, {.kind = Item::kLaneEnd});
    } else {
      actor.portTable->openLane(id, allocate(actor, Region::Use::kLane));
      model_.send(actor.ports.at(id).end, {.kind = Item::kLane, .memory = {lastMemory_}});
    }
  }

  void unread(Actor& actor, PortId id) {
    Item item{.kind = Item::kMessage};
    if (const auto lane = pickMemory(actor, Region::Use::kLane)) {
      actor.portTable->unreadLane(id, *lane);
      item = {.kind = Item::kLane, .memory = {*lane}};
    } else if (below(4) == 0) {
      actor.portTable->unreadLaneEnd(id);
      item.kind = Item::kLaneEnd;
    } else {
      actor.portTable->unread(id, pack(actor, id, item));
    }
    model_.ends.at(actor.ports.at(id).end).queue.push_front(item);
  }

  static Item describe(const Entry& entry) {
    if (const auto* lane = std::get_if<Lane>(&entry)) return {.kind = Item::kLane, .memory = {lane->region->id()}};
    if (std::holds_alternative<LaneEnd>(entry)) return {.kind = Item::kLaneEnd};
    const QueuedMessage& message = *std::get<std::shared_ptr<const QueuedMessage>>(entry);
    Item item{.kind = Item::kMessage, .clone = std::string(asText(message.clone))};
    if (message.spilled) item.memory.push_back(message.spilled->id());
    for (const auto& region : message.memory) item.memory.push_back(region->id());
    return item;
  }

  void checkTaken(Actor& actor, size_t end, const Taken& taken) {
    auto& queue = model_.ends.at(end).queue;
    if (std::holds_alternative<PeerClosed>(taken.entry)) {
      ASSERT_TRUE(queue.empty() && model_.isAlone(end)) << "closed too early";
      return;
    }
    ASSERT_FALSE(queue.empty()) << "an entry that nobody sent";
    const Item expected = queue.front();
    queue.pop_front();
    const Item actual = describe(taken.entry);
    ASSERT_EQ(std::tie(actual.kind, actual.clone, actual.memory),
              std::tie(expected.kind, expected.clone, expected.memory));
    ASSERT_EQ(taken.ports.size(), expected.ends.size());
    for (const MemoryId memory : expected.memory) actor.holds[memory]++;
    for (const auto [id, carried] : std::views::zip(taken.ports, expected.ends)) {
      ASSERT_TRUE(id % 2 == 0 && actor.ports.emplace(id, Actor::Port{.end = carried}).second);
      moved_++;
    }
  }

  void checkAnswers() {
    for (const Answer& answer : std::exchange(answers_, {})) {
      Actor::Port& port = answer.actor->ports.at(answer.port);
      ASSERT_TRUE(std::exchange(port.reading, false)) << "a read was answered twice";
      for (const Taken& taken : answer.batch) checkTaken(*answer.actor, port.end, taken);
    }
  }

  void checkState() {
    ASSERT_EQ(switchboard_->size(), model_.ends.size());
    for (const Actor& actor : actors_) {
      for (const auto& [id, port] : actor.ports) {
        if (!port.reading) continue;
        ASSERT_TRUE(model_.ends.at(port.end).queue.empty() && !model_.isAlone(port.end)) << "a read waits in vain";
      }
      ASSERT_EQ(actor.portTable->openCallsAllowed(), actor.ports.size());
      ASSERT_EQ(actor.portTable->regionCount(), actor.holds.size());
      ASSERT_GE(actor.account->used(), 0);
    }
  }

  std::mt19937 random_;
  Model model_;
  std::shared_ptr<Account> tab_ = std::make_shared<Account>();
  std::vector<std::shared_ptr<Account>> accounts_;
  std::shared_ptr<size_t> descriptorsLeft_ = std::make_shared<size_t>(kDescriptors);
  std::shared_ptr<DescriptorQuota> quota_ = std::make_shared<DescriptorQuota>(descriptorsLeft_);
  std::shared_ptr<Topics> topics_ = std::make_shared<Topics>();
  Chores chores_;
  std::unique_ptr<Switchboard> switchboard_ = std::make_unique<Switchboard>(topics_, chores_);
  std::vector<Answer> answers_;
  std::array<Actor, 4> actors_;
  PortId lastPort_ = 1;
  MemoryId lastMemory_ = 0;
  size_t lastMessage_ = 0;
  size_t moved_ = 0;
};

TEST(Ports, RandomCallsMatchTheModel) {
  for (unsigned seed = 1; seed <= 25 && !HasFailure(); seed++) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    World world(seed);
    for (int step = 0; step < 2000 && !HasFailure(); step++) world.step();
    if (!HasFailure()) world.finish();
  }
}

}  // namespace
}  // namespace bulkhead

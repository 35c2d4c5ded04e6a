#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "supervisor/base/outcome.h"
#include "supervisor/services/ports/broadcast_lanes.h"

// The queues behind every port that has left the context that made it. No I/O happens here.
namespace bulkhead {

struct Lane {
  std::shared_ptr<Region> region;
  Charge charge{};
};

struct LaneEnd {
  Charge charge;
};

/** The peer is gone. If it was a worker, this says how it ended. */
struct PeerClosed {
  std::optional<Outcome> outcome{};
  std::string complaint{};
};

/** What one listener has yet to take of the broadcasts that were drained together. */
struct Broadcasts {
  /** Moves on to the next one that `listener` has not sent. False if there is none. */
  bool skipThoseOf(const End& listener);

  std::shared_ptr<const std::vector<Broadcast>> all;
  size_t next = 0;
};

/** A broadcast is in many queues at once. */
using Entry = std::variant<std::shared_ptr<const QueuedMessage>, Lane, LaneEnd, PeerClosed, Broadcasts>;

/** The open BroadcastChannels of one name. */
struct Audience {
  std::list<End*> ends;
  BroadcastLanes lanes;
};

/** Those of a tab, or of several, by name. */
using Topics = std::unordered_map<std::string, Audience>;

/** One end of a channel, with what was sent to it. */
struct End {
  struct Topic {
    std::string name;
    Audience* audience;
    std::list<End*>::iterator place;
    /** For a chore, which may outlive the end. */
    std::shared_ptr<End*> self;
    bool hasLane = false;
  };

  std::variant<End*, Topic, PeerClosed> peer{};
  std::list<Entry> queue{};
  /** Set while the holder waits for an entry, and cleared before it is called. */
  std::function<void()> reader{};
  /** The lane that the holder is reading, if that was the last entry that it took. */
  std::weak_ptr<Region> lane{};
  Charge charge{};
  std::list<End>::iterator place{};
};

/** Owns the ends of one tab, so that a cycle of ports in transit cannot outlive it and those that it is linked to. */
class Switchboard {
 public:
  using Pool = std::weak_ptr<std::list<End>>;

  Switchboard(std::shared_ptr<Topics> topics, Chores& chores) : topics_(std::move(topics)), chores_(chores) {}
  KJ_DISALLOW_COPY_AND_MOVE(Switchboard);

  Chores& chores() const { return chores_; }

  /** From now on its ends are in `pool`, with those of other switchboards. Ports may then be sent between them. */
  void link(Pool& pool);

  std::array<End*, 2> openChannel(const std::shared_ptr<Account>& payer);
  End* openBroadcast(std::string name, const std::shared_ptr<Account>& payer);

  /** Appends to the queue of each end that hears `from`. Without any, the entry is dropped. */
  void send(End& from, Entry entry);

  /** Whether the end of a broadcast may have a lane. */
  bool hasRoomForLane(const End& from) const;
  /** Throws std::system_error. */
  void openBroadcastLane(End& from, const std::shared_ptr<Region>& lane, std::shared_ptr<Account> payer);
  void endBroadcastLane(End& from);
  /** Queues all that waits in the lanes that `end` hears or writes. It does nothing for the end of a channel. */
  void drainLanes(const End& end);

  /** How many ends hear `from`. */
  size_t audienceOf(const End& from) const;

  /** Tells its peer, and drops the end. Its queue goes as a chore. */
  void close(End& end, const PeerClosed& closed = {});

  size_t size() const { return ends_->size(); }
  /** Whether dropped messages are left, whose ports have yet to be closed. */
  bool isDropping() const { return isDropping_; }
  /** For when no context is left: frees one thing, and says whether there was any. */
  bool freeOne();

 private:
  End& create(const std::shared_ptr<Account>& payer, size_t extraBytes);
  void drainLanes(Audience& audience);
  void wakeListeners(const Audience& audience);
  void dropSoon();
  bool dropOne();

  std::shared_ptr<std::list<End>> ends_ = std::make_shared<std::list<End>>();
  bool isLinked_ = false;
  std::shared_ptr<Topics> topics_;
  Chores& chores_;
  /** Queues hold ends that have queues, to any depth. These two take the place of a recursion. */
  std::list<Entry> dropped_;
  std::vector<End*> closing_;
  bool isDropping_ = false;
  size_t broadcastLanes_ = 0;
  /** For a chore, which may outlive this. */
  std::shared_ptr<Switchboard*> self_ = std::make_shared<Switchboard*>(this);
};

}  // namespace bulkhead

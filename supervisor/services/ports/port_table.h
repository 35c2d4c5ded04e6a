#pragma once

#include <unordered_set>

#include "supervisor/services/ports/switchboard.h"

namespace bulkhead {

/** A message as a context names it: by its own port ids, and by memory that it holds. */
struct Parcel {
  Bytes clone{};
  std::optional<ipc::MemoryId> spilled{};
  std::vector<ipc::PortId> ports{};
  std::vector<ipc::MemoryId> memory{};
  uint64_t spare = 0;
};

/** An entry that a context has taken. It now holds the regions, and the ends under these ids. */
struct Taken {
  Entry entry;
  std::vector<ipc::PortId> ports{};
};

/**
 * The ports and shared memory that one context holds. Every method checks what it is given, and
 * throws Violation. Destroying it closes and releases everything.
 */
class PortTable {
 public:
  using Reader = std::function<void(std::vector<Taken>)>;

  PortTable(Switchboard& switchboard, std::shared_ptr<Account> account)
      : switchboard_(switchboard), account_(std::move(account)) {}
  ~PortTable();
  KJ_DISALLOW_COPY_AND_MOVE(PortTable);

  void openChannel(ipc::PortId first, ipc::PortId second);
  void openBroadcast(ipc::PortId port, std::string name);

  /** Opens the channel to a new worker, and returns the worker's end. */
  End& openWorkerChannel(ipc::PortId port);
  /** Lends a worker its end of that channel. The caller closes it, once it knows the outcome. */
  void borrow(ipc::PortId port, End& end);

  void post(ipc::PortId port, const Parcel& parcel);
  bool hasRoomForLane(ipc::PortId port);
  /** Throws std::system_error, with nothing changed, if the lane of a broadcast cannot be mapped. */
  void openLane(ipc::PortId port, const std::shared_ptr<Region>& lane);
  void flushLane(ipc::PortId port);
  void endLane(ipc::PortId port);

  /** Calls `reader` once: with entries as soon as there are any, or with none on `pause` or `close`. */
  void read(ipc::PortId port, Reader reader);
  void pause(ipc::PortId port);
  void unread(ipc::PortId port, const Parcel& parcel);
  void unreadLane(ipc::PortId port, ipc::MemoryId lane);
  void unreadLaneEnd(ipc::PortId port);
  void close(ipc::PortId port);

  void hold(const std::shared_ptr<Region>& region);
  void release(ipc::MemoryId memory);
  const std::shared_ptr<Region>& region(ipc::MemoryId memory);

  /** Calls `answer` once: with true on `notify`, or with false on `unpark`. */
  void park(ipc::MemoryId memory, uint64_t offset, uint64_t ticket, std::function<void(bool)> answer);
  void unpark(uint64_t ticket);
  /** Wakes up to `count` of those who wait now, as a chore, and then calls `answer` with their number. */
  void notify(ipc::MemoryId memory, uint64_t offset, uint32_t count, std::function<void(uint32_t)> answer);

  /** For a context that is gone: answers one waiting call or lets go of one thing, and says whether there was any. */
  bool releaseOne();

  /** Whether a port that this context waits on has something for it. */
  bool hasUnreadFrames() const;
  /** In the queues of its ports, in the lanes that lead to them, and in the context. `balance` is from its vitals. */
  uint64_t unreadMessages(uint32_t balance) const;

  /** The calls that it may make without awaiting their answers: a `read` for each port, and each `park`. */
  size_t openCallsAllowed() const { return handles_.size() + parked_.size(); }
  size_t regionCount() const { return regions_.size(); }

 private:
  struct Handle {
    End* end;
    /** The channel between a worker and its owner, or a broadcast. */
    bool pinned = false;
    bool borrowed = false;
    Reader reader{};
  };
  struct Hold {
    std::shared_ptr<Region> region;
    size_t count = 0;
    bool isLaneToRead = false;
  };
  struct Parked {
    std::shared_ptr<Region> region;
    Region::Waiters::iterator place;
    std::function<void(bool)> answer;
    Charge charge;
  };

  Handle& handle(ipc::PortId port);
  End& channelEnd(ipc::PortId port);
  void checkFresh(ipc::PortId port) const;
  void checkMovable(ipc::PortId port);
  std::shared_ptr<QueuedMessage> pack(ipc::PortId port, const Parcel& parcel);
  void putBack(ipc::PortId port, Entry entry);
  void answerRead(Handle& handle, std::vector<Taken> batch);
  std::vector<Taken> takeBatch(End& end);
  Taken take(End& end);
  void wakeParked(uint64_t ticket, bool notified);

  Switchboard& switchboard_;
  std::shared_ptr<Account> account_;
  std::unordered_map<ipc::PortId, Handle> handles_;
  std::unordered_map<ipc::MemoryId, Hold> regions_;
  std::unordered_map<uint64_t, Parked> parked_;
  /** A context has one port for each, however many channels its script opens. */
  std::unordered_set<std::string> topics_;
  ipc::PortId lastId_ = 0;
  uint32_t messagesHandedOver_ = 0;
  bool isGone_ = false;
};

}  // namespace bulkhead

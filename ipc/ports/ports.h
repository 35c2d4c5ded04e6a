#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "ipc/ports/spare_channels.h"

namespace bulkhead::ipc {

/** All the ports of one context, as its event loop sees them. */
class Ports {
 public:
  Ports(Link& link, MemoryTable& memory);
  KJ_DISALLOW_COPY_AND_MOVE(Ports);

  std::array<std::unique_ptr<Port>, 2> openChannel();
  std::unique_ptr<Port> openBroadcast(const std::string& name);

  /** A port that the supervisor has given this context, or is about to be told of. */
  std::unique_ptr<Port> adopt(PortId id, Port::Use use = Port::Use::kChannel);
  PortId newId() { return lastId_ += 2; }

  /** Each port that may have something to take, in turn, so that none starves another. */
  Port* nextReady();
  size_t readyCount() const { return ready_.size(); }

  /** Whether `take` would find anything. Makes no system call, so that it can be spun on. */
  bool hasDeliverable();

  /** Whether anything has been written to a lane since this was last asked. */
  bool takeHasPosted() { return std::exchange(hasPosted_, false); }

  /** Has the writers of all lanes ring the doorbell. False if there is something to take after all. */
  bool trySleep();

  /** An epoll descriptor that is readable when a lane's doorbell rang. */
  int doorbells() const { return doorbells_; }
  void answerDoorbells();
  /** For a template, and then for each of its forks, which must share no descriptor. */
  void closeDoorbells() { doorbells_ = nullptr; }
  void openDoorbells();

  /** Ports with nothing left to deliver but `Closed`, for which nobody watches. */
  std::vector<Port*> forsaken() const;

  /** Whether a port that is listened to can still get a message from outside this context. */
  bool anyHold() const { return holds_ > 0; }

  /** Gives back the memory of this context's large lanes and spare channels. They reopen when needed. */
  void trim();
  bool hasAnythingToTrim() const { return !grownLanes_.empty() || spares_.hasAnyToLend(); }

  /** Tells the supervisor of dropped ports and memory, and flushes the link. */
  void flush();

 private:
  friend class Port;
  friend class SpareChannels;

  /** Call before a port that has no lane opens one. Ends the oldest, if this context writes too many. */
  void makeRoomForLane(PortId id);
  void markReady(Port& port);
  void unmarkReady(Port& port);
  void updateTurn(Port& port);
  void watch(PortId port, int doorbell);
  void unwatch(int doorbell);
  void discard(std::list<Port::Entry>& entries);
  void sendReleases();

  Link& link_;
  MemoryTable& memory_;
  kj::AutoCloseFd doorbells_;
  PortId lastId_ = 1;
  std::unordered_map<PortId, Port*> remote_;
  std::unordered_set<Port*> grownLanes_;
  /** The ports that opened a lane last, oldest first. Some of those have ended since. */
  std::deque<PortId> laneWriters_;
  std::list<Port*> ready_;
  /** The ready ports whose next message never left this context. HTML delivers all of those in one order. */
  std::map<uint64_t, Port*> turns_;
  uint64_t lastTurn_ = 0;
  size_t holds_ = 0;
  std::vector<PortId> closed_;
  std::list<Port::Entry> discarded_;
  bool discarding_ = false;
  bool hasPosted_ = false;
  SpareChannels spares_{*this};
};

}  // namespace bulkhead::ipc

#pragma once

#include <list>

#include "ipc/base/mapping.h"
#include "ipc/ports/lane.h"
#include "supervisor/services/ports/queued_message.h"

namespace bulkhead {

/** A broadcast that came through a lane. Its sender may be gone, so that is only for comparing. */
struct Broadcast {
  const End* sender;
  QueuedMessage message;
};

/**
 * The lanes of those who speak much under one name. The supervisor is their reader, so that no listener can touch what
 * another hears. It reads when a listener has run out, and so hands on many broadcasts in one answer.
 */
class BroadcastLanes {
 public:
  /** All of them are read in one go. */
  bool isFull() const { return lanes_.size() >= 8; }

  /** Throws std::system_error. */
  void add(const End& sender, const std::shared_ptr<Region>& region, std::shared_ptr<Account> payer);
  void remove(const End& sender);

  /**
   * All that has been posted so far, in that order. A lane that gave nothing has its writer call `flushLane` after the
   * next frame. The others need not: each listener has something to read, and then asks again.
   */
  std::vector<Broadcast> drain(size_t listeners);

  /** By the word of the writers. */
  uint64_t unreadFor(const End& listener) const;

 private:
  struct Lane {
    /** Looks at the next frame, unless that was posted after `limit`. */
    void peek(ipc::Note limit);

    const End* sender;
    std::shared_ptr<Region> region;
    std::shared_ptr<Account> payer;
    ipc::Mapping mapping;
    ipc::RingReader ring{mapping.bytes()};
    /** When the frame that `peek` found was posted. */
    std::optional<ipc::Note> next{};
    /** Of this drain. A writer that lies about the time must not keep it going. */
    size_t bytesTaken = 0;
  };

  std::list<Lane> lanes_;
};

}  // namespace bulkhead

#include "supervisor/services/ports/broadcast_lanes.h"

#include <algorithm>

#include "ipc/context/pulse.h"

namespace bulkhead {

void BroadcastLanes::add(const End& sender, const std::shared_ptr<Region>& region, std::shared_ptr<Account> payer) {
  lanes_.emplace_back(&sender, region, std::move(payer),
                      ipc::Mapping::shared(region->descriptors().front(), region->size()));
  lanes_.back().ring.trySleep();
}

void BroadcastLanes::remove(const End& sender) {
  lanes_.remove_if([&](const Lane& lane) { return lane.sender == &sender; });
}

void BroadcastLanes::Lane::peek(ipc::Note limit) {
  next.reset();
  try {
    if (bytesTaken >= region->size() || !ring.peek()) return;
    ipc::Note postedAt = 0;
    ring.copy(mutableBytesOf(postedAt));
    if (postedAt <= limit) next = postedAt;
  } catch (const ipc::BrokenRing&) {  // NOLINT(bugprone-empty-catch): its writer loses only its own broadcasts.
  }
}

std::vector<Broadcast> BroadcastLanes::drain(size_t listeners) {
  std::vector<Broadcast> drained;
  if (lanes_.empty()) return drained;
  for (Lane& lane : lanes_) {
    if (lane.ring.empty()) lane.ring.trySleep();
  }
  // If one broadcast led to another that is taken here, then the first is in its lane by now.
  const ipc::Note limit = ipc::toTicks(Clock::now());
  for (Lane& lane : lanes_) {
    lane.bytesTaken = 0;
    lane.peek(limit);
  }
  while (true) {
    Lane& lane = *std::ranges::min_element(lanes_, {}, [](const Lane& it) { return it.next.value_or(UINT64_MAX); });
    if (!lane.next) return drained;
    QueuedMessage& message = drained.emplace_back(lane.sender).message;
    message.clone.resize(lane.ring.frameBytes() - sizeof(ipc::Note));
    lane.ring.copy(message.clone, sizeof(ipc::Note));
    lane.ring.pop();
    // They share one entry in each listener's queue.
    message.charge = Charge(lane.payer, message.weight() + (drained.size() == 1 ? kEntryBytes * listeners : 0));
    lane.bytesTaken += (2 * sizeof(ipc::Note)) + message.clone.size();
    lane.peek(limit);
  }
}

uint64_t BroadcastLanes::unreadFor(const End& listener) const {
  uint64_t count = 0;
  for (const Lane& lane : lanes_) count += lane.sender != &listener ? lane.region->unreadFrames() : 0;
  return count;
}

}  // namespace bulkhead

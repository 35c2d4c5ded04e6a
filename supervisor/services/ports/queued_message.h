#pragma once

#include <memory>
#include <vector>

#include "supervisor/services/ports/region.h"

namespace bulkhead {

struct End;

/** What is charged for a place in a queue. */
constexpr size_t kEntryBytes = 256;

struct QueuedMessage {
  size_t weight() const { return kEntryBytes + clone.size() + (16 * (ports.size() + memory.size())); }

  std::vector<uint8_t> clone{};
  /** Holds the clone instead, if that is large. */
  std::shared_ptr<Region> spilled{};
  /** Ends in transit, which are closed if the message is dropped. */
  std::vector<End*> ports{};
  std::vector<std::shared_ptr<Region>> memory{};
  /** Passed on unread. */
  uint64_t spare = 0;
  Charge charge{};
};

}  // namespace bulkhead

#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "ipc/system.h"

namespace bulkhead::js {

/** When each timer is due. The callbacks stay in TypeScript, under the same ids. */
class TimerQueue {
 public:
  using Id = uint32_t;

  void add(Id id, Clock::time_point now, uint32_t delayMs, bool repeats);

  /** The timer must be pending. */
  void cancel(Id id);

  std::optional<Clock::time_point> nextDue();

  /** The earliest timer that was due at `limit`. One that repeats is set again. */
  std::optional<Id> takeDue(Clock::time_point limit);

  size_t size() const { return heap_.size() - cancelled_.size(); }

 private:
  struct Timer {
    Clock::time_point due;
    Id id;
    /** Zero unless it repeats. */
    uint32_t periodMs;

    /** Reversed, so that the heap's top is the earliest. */
    bool operator<(const Timer& other) const { return due != other.due ? due > other.due : id > other.id; }
  };

  void pop();

  std::vector<Timer> heap_;
  /** Still in the heap, until they reach its top or outnumber the rest. */
  std::unordered_set<Id> cancelled_;
};

}  // namespace bulkhead::js

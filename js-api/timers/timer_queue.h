#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ipc/base/system.h"

namespace bulkhead::js {

/**
 * When each timer is due. The callbacks stay in TypeScript, under the same ids.
 *
 * Timers of one delay fall due in the order of their setting, so they form a plain queue, and only
 * the queues need sorting. Programs use few different delays.
 */
class TimerQueue {
 public:
  using Id = uint32_t;

  /** `now` must never go back. */
  void add(Id id, Clock::time_point now, uint32_t delayMs, bool repeats);

  /** The timer must be pending. */
  void cancel(Id id);

  std::optional<Clock::time_point> nextDue();

  /** The next timer that was due at `limit`. One that repeats is set again. */
  std::optional<Id> takeDue(Clock::time_point limit);

  size_t size() const { return queued_ - cancelled_.size(); }

  /** Says how many of the pending timers fire only if something else keeps the loop alive. */
  void setBackgroundCount(size_t count) { background_ = count; }
  bool anyHold() const { return size() > background_; }

 private:
  struct Timer {
    Clock::time_point due;
    Id id;
    bool repeats;
  };

  struct Queue {
    uint32_t delayMs = 0;
    std::vector<Timer> timers;
    /** Those before this have been taken. */
    size_t first = 0;

    const Timer& front() const { return timers[first]; }
  };

  static bool isLater(const Queue* a, const Queue* b);
  void startRun();
  void popRunning();
  void endRun();
  void dropCancelled();

  /** By delay. None is empty. */
  std::unordered_map<uint32_t, Queue> queues_;
  std::vector<Queue*> heap_;
  /**
   * The queue that timers are being taken from, which is out of the heap meanwhile. It may run ahead of
   * the others by less than a millisecond: that breaks no promised order, and stays in the cache.
   */
  Queue* running_ = nullptr;
  Clock::time_point runEnd_;
  size_t queued_ = 0;
  size_t background_ = 0;
  /** Still queued, until they reach the front or outnumber the rest. */
  std::unordered_set<Id> cancelled_;
};

}  // namespace bulkhead::js

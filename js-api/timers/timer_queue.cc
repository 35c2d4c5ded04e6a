#include "js-api/timers/timer_queue.h"

#include <algorithm>

namespace bulkhead::js {

void TimerQueue::add(Id id, Clock::time_point now, uint32_t delayMs, bool repeats) {
  heap_.push_back({.due = now + std::chrono::milliseconds(delayMs), .id = id, .periodMs = repeats ? delayMs : 0});
  std::ranges::push_heap(heap_, std::less());
}

void TimerQueue::cancel(Id id) {
  cancelled_.insert(id);
  if (cancelled_.size() <= size()) return;
  std::erase_if(heap_, [this](const Timer& timer) { return cancelled_.erase(timer.id) > 0; });
  std::ranges::make_heap(heap_, std::less());
}

std::optional<Clock::time_point> TimerQueue::nextDue() {
  while (!cancelled_.empty() && cancelled_.erase(heap_.front().id) > 0) pop();
  return heap_.empty() ? std::nullopt : std::optional(heap_.front().due);
}

std::optional<TimerQueue::Id> TimerQueue::takeDue(Clock::time_point limit) {
  if (nextDue().value_or(Clock::time_point::max()) > limit) return std::nullopt;
  const Timer timer = heap_.front();
  pop();
  if (timer.periodMs > 0) add(timer.id, Clock::now(), timer.periodMs, true);
  return timer.id;
}

void TimerQueue::pop() {
  std::ranges::pop_heap(heap_, std::less());
  heap_.pop_back();
}

}  // namespace bulkhead::js

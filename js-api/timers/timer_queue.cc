#include "js-api/timers/timer_queue.h"

#include <algorithm>
#include <utility>

namespace bulkhead::js {

bool TimerQueue::isLater(const Queue* a, const Queue* b) {
  return std::pair(a->front().due, a->front().id) > std::pair(b->front().due, b->front().id);
}

void TimerQueue::add(Id id, Clock::time_point now, uint32_t delayMs, bool repeats) {
  Queue& queue = queues_[delayMs];
  queue.timers.push_back({.due = now + std::chrono::milliseconds(delayMs), .id = id, .repeats = repeats});
  queued_++;
  if (queue.timers.size() > 1) return;
  queue.delayMs = delayMs;
  heap_.push_back(&queue);
  std::ranges::push_heap(heap_, isLater);
}

void TimerQueue::cancel(Id id) {
  cancelled_.insert(id);
  if (cancelled_.size() > size()) dropCancelled();
}

std::optional<Clock::time_point> TimerQueue::nextDue() {
  while (!cancelled_.empty() && cancelled_.erase(heap_.front()->front().id) > 0) popEarliest();
  return heap_.empty() ? std::nullopt : std::optional(heap_.front()->front().due);
}

std::optional<TimerQueue::Id> TimerQueue::takeDue(Clock::time_point limit) {
  if (nextDue().value_or(Clock::time_point::max()) > limit) return std::nullopt;
  const Timer timer = heap_.front()->front();
  if (timer.repeats) add(timer.id, Clock::now(), heap_.front()->delayMs, true);
  popEarliest();
  return timer.id;
}

void TimerQueue::popEarliest() {
  std::ranges::pop_heap(heap_, isLater);
  Queue& queue = *heap_.back();
  queued_--;
  if (++queue.first == queue.timers.size()) {
    heap_.pop_back();
    queues_.erase(queue.delayMs);
    return;
  }
  if (2 * queue.first > queue.timers.size()) {
    const auto taken = static_cast<ptrdiff_t>(std::exchange(queue.first, 0));
    queue.timers.erase(queue.timers.begin(), queue.timers.begin() + taken);
  }
  std::ranges::push_heap(heap_, isLater);
}

void TimerQueue::dropCancelled() {
  queued_ = size();
  std::erase_if(heap_, [this](Queue* queue) {
    auto& timers = queue->timers;
    timers.erase(timers.begin(), timers.begin() + static_cast<ptrdiff_t>(std::exchange(queue->first, 0)));
    std::erase_if(timers, [this](const Timer& timer) { return cancelled_.erase(timer.id) > 0; });
    return timers.empty() && queues_.erase(uint32_t{queue->delayMs}) > 0;
  });
  std::ranges::make_heap(heap_, isLater);
}

}  // namespace bulkhead::js

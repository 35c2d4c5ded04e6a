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
  endRun();
  while (!cancelled_.empty() && cancelled_.erase(heap_.front()->front().id) > 0) {
    startRun();
    popRunning();
    endRun();
  }
  return heap_.empty() ? std::nullopt : std::optional(heap_.front()->front().due);
}

std::optional<TimerQueue::Id> TimerQueue::takeDue(Clock::time_point limit) {
  const bool runGoesOn = running_ != nullptr && running_->front().due <= std::min(limit, runEnd_) &&
                         !cancelled_.contains(running_->front().id);
  if (!runGoesOn) {
    if (nextDue().value_or(Clock::time_point::max()) > limit) return std::nullopt;
    startRun();
  }
  const Timer timer = running_->front();
  if (timer.repeats) add(timer.id, Clock::now(), running_->delayMs, true);
  popRunning();
  return timer.id;
}

void TimerQueue::startRun() {
  std::ranges::pop_heap(heap_, isLater);
  running_ = heap_.back();
  heap_.pop_back();
  runEnd_ = running_->front().due + std::chrono::microseconds(999);
}

void TimerQueue::endRun() {
  if (running_ == nullptr) return;
  heap_.push_back(std::exchange(running_, nullptr));
  std::ranges::push_heap(heap_, isLater);
}

void TimerQueue::popRunning() {
  Queue& queue = *running_;
  queued_--;
  if (++queue.first == queue.timers.size()) {
    running_ = nullptr;
    queues_.erase(auto{queue.delayMs});
  } else if (2 * queue.first > queue.timers.size()) {
    const auto taken = static_cast<ptrdiff_t>(std::exchange(queue.first, 0));
    queue.timers.erase(queue.timers.begin(), queue.timers.begin() + taken);
  }
}

void TimerQueue::dropCancelled() {
  endRun();
  queued_ = size();
  std::erase_if(heap_, [this](Queue* queue) {
    auto& timers = queue->timers;
    timers.erase(timers.begin(), timers.begin() + static_cast<ptrdiff_t>(std::exchange(queue->first, 0)));
    std::erase_if(timers, [this](const Timer& timer) { return cancelled_.erase(timer.id) > 0; });
    return timers.empty() && queues_.erase(auto{queue->delayMs}) > 0;
  });
  std::ranges::make_heap(heap_, isLater);
}

}  // namespace bulkhead::js

#pragma once

#include <functional>
#include <list>
#include <utility>

namespace bulkhead {

/**
 * Work that grows with what a script has built up, such as dropping a million messages. It is given
 * here in small steps, so that the supervisor can answer others in between.
 */
class Chores {
 public:
  /** Does a few microseconds of the work, and says whether any is left. */
  using Step = std::move_only_function<bool()>;

  /** `onAdded` must see to it that somebody calls `take`. Without it, each chore is done as it is added. */
  explicit Chores(std::function<void()> onAdded = nullptr) : onAdded_(std::move(onAdded)) {}

  void add(Step step) {
    steps_.push_back(std::move(step));
    if (onAdded_) return onAdded_();
    // One that is added by a step waits until that chore is done.
    if (steps_.size() > 1) return;
    while (!steps_.empty()) {
      if (!steps_.front()()) steps_.pop_front();
    }
  }

  std::list<Step> take() { return std::exchange(steps_, {}); }

 private:
  std::function<void()> onAdded_;
  std::list<Step> steps_;
};

}  // namespace bulkhead

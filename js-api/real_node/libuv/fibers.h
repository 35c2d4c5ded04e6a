#pragma once

#include <deque>
#include <functional>

namespace bulkhead::js::seam {

class Fiber;

/**
 * Takes the place of libuv's thread pool. A job runs on a stack of its own, which it leaves to the event loop while it
 * waits for the supervisor. So the code of a file call is the same whether the script waits for it or not.
 */
class FiberPool {
 public:
  struct Job {
    /** It must not touch V8, which knows only the main stack. */
    std::move_only_function<void()> work;
    /** On the main stack. */
    std::move_only_function<void()> then;
  };

  explicit FiberPool(size_t most) : room_(most) {}

  /** Begins the job at once, unless `most` others have not ended. */
  void submit(Job job);

  /** The one whose job is running, if any is. */
  static FiberPool* current();

  /** For a job: gives `begin` the function that makes the job go on, and returns once that has been called. */
  static void waitFor(const std::function<void(std::function<void()> resume)>& begin);

  /** For a job: runs `errand` at once, as if no job were running. So its calls to the supervisor block. */
  static void onMainStack(const std::function<void()>& errand);

 private:
  friend class Fiber;

  void startMore();

  size_t room_;
  std::deque<Job> waiting_;
};

}  // namespace bulkhead::js::seam

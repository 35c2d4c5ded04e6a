#pragma once

#include <kj/async.h>

#include <functional>
#include <memory>

namespace bulkhead {

/** Runs calls that may block, off the loop. Threads start as needed, and nobody waits for a stuck one. */
class ThreadPool {
 public:
  ThreadPool();
  ~ThreadPool();
  KJ_DISALLOW_COPY_AND_MOVE(ThreadPool);

  /** `work` must own all that it uses. It is skipped if the promise has been dropped. */
  template <typename Work>
  auto run(Work work) {
    auto [promise, fulfiller] = kj::newPromiseAndCrossThreadFulfiller<decltype(work())>();
    submit([work = std::move(work), fulfiller = kj::mv(fulfiller)] {
      if (fulfiller->isWaiting()) fulfiller->fulfill(work());
    });
    return kj::mv(promise);
  }

 private:
  struct Shared;

  void submit(std::move_only_function<void()> job);

  std::shared_ptr<Shared> shared_;
};

}  // namespace bulkhead

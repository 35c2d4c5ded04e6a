#pragma once

#include <kj/async.h>

#include <functional>
#include <memory>

#include "ipc/base/system.h"

namespace bulkhead {

/** Runs calls that may block, off the loop. Threads start as needed, and nobody waits for a stuck one. */
class ThreadPool {
  struct Shared;
  struct Backlog;

 public:
  /** One user's way in. It takes only a few threads at a time, so that its stuck calls hold up nobody else. */
  class Queue {
   public:
    explicit Queue(ThreadPool& pool);

    /** `work` must own all that it uses. Dropping the promise takes it off the queue, unless it has begun. */
    template <typename Work>
    auto run(Work work) {
      auto [promise, fulfiller] = kj::newPromiseAndCrossThreadFulfiller<decltype(work())>();
      const uint64_t job =
          submit([work = std::move(work), fulfiller = kj::mv(fulfiller)]() mutable { fulfiller->fulfill(work()); });
      return promise.attach(kj::defer([queue = *this, job] { queue.withdraw(job); }));
    }

    /** For a job with no result. Returns its number. */
    uint64_t submit(std::move_only_function<void()> job);

    /** The CPU time that its jobs have taken so far, those under way included. Copies of a queue share it. */
    Duration spent() const;

   private:
    void withdraw(uint64_t job) const;

    std::shared_ptr<Shared> shared_;
    std::shared_ptr<Backlog> backlog_;
  };

  ThreadPool();
  ~ThreadPool();
  KJ_DISALLOW_COPY_AND_MOVE(ThreadPool);

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace bulkhead

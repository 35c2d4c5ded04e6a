#include "supervisor/base/thread_pool.h"

#include <gtest/gtest.h>
#include <kj/vector.h>

#include <future>

namespace bulkhead {
namespace {

TEST(ThreadPool, AStuckQueueHoldsUpNoOtherAndKeepsNoDroppedJob) {
  kj::EventLoop loop;
  kj::WaitScope waitScope(loop);
  ThreadPool pool;
  ThreadPool::Queue stuck(pool);
  ThreadPool::Queue other(pool);

  std::promise<void> release;
  const auto released = release.get_future().share();
  kj::Vector<kj::Promise<int>> jobs;
  for (int i = 0; i < 100; i++) {
    jobs.add(stuck.run([released, i] {
      released.wait();
      return i;
    }));
  }
  EXPECT_EQ(other.run([] { return 7; }).wait(waitScope), 7);

  const auto data = std::make_shared<int>();
  kj::Maybe<kj::Promise<int>> dropped = stuck.run([data] { return *data; });
  dropped = nullptr;
  EXPECT_EQ(data.use_count(), 1);

  release.set_value();
  for (int i = 0; i < 100; i++) EXPECT_EQ(jobs[i].wait(waitScope), i);
}

TEST(ThreadPool, AQueueIsChargedForItsOwnJobsWhileTheyRun) {
  using namespace std::chrono_literals;
  kj::EventLoop loop;
  kj::WaitScope waitScope(loop);
  ThreadPool pool;
  ThreadPool::Queue busy(pool);
  const ThreadPool::Queue other(pool);

  const auto spinUntilCharged = [busy] {
    while (busy.spent() < 5ms) continue;
    return 0;
  };
  busy.run(spinUntilCharged).wait(waitScope);
  EXPECT_GE(busy.spent(), 5ms);
  EXPECT_EQ(other.spent(), 0ms);
}

}  // namespace
}  // namespace bulkhead

#include "supervisor/thread_pool.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace bulkhead {
namespace {

constexpr size_t kMaxThreads = 8;

}  // namespace

struct ThreadPool::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::move_only_function<void()>> jobs;
  size_t threads = 0;
  size_t idle = 0;
  bool closing = false;

  void runNext(std::unique_lock<std::mutex>& lock) {
    auto job = std::move(jobs.front());
    jobs.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      idle++;
      changed.wait(lock, [this] { return closing || !jobs.empty(); });
      idle--;
      if (closing) return;
      runNext(lock);
    }
  }
};

ThreadPool::ThreadPool() : shared_(std::make_shared<Shared>()) {}

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->closing = true;
  shared_->jobs.clear();
  shared_->changed.notify_all();
}

void ThreadPool::submit(std::move_only_function<void()> job) {
  std::unique_lock lock(shared_->mutex);
  shared_->jobs.push_back(std::move(job));
  shared_->changed.notify_one();
  if (shared_->idle >= shared_->jobs.size() || shared_->threads == kMaxThreads) return;
  try {
    std::thread([shared = shared_] { shared->work(); }).detach();
    shared_->threads++;
  } catch (const std::system_error&) {
    // The user is out of processes. Without any thread, late is better than never.
    if (shared_->threads == 0) shared_->runNext(lock);
  }
}

}  // namespace bulkhead

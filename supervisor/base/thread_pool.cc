#include "supervisor/base/thread_pool.h"

#include <pthread.h>

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr size_t kThreadsForOneQueue = 4;
constexpr auto kIdleLife = 10s;

/** Counts the CPU time of the thread that made it. Any thread may read it while that one lives. */
class Stopwatch {
 public:
  Stopwatch() {
    pthread_getcpuclockid(pthread_self(), &clock_);
    start_ = elapsed();
  }

  Duration elapsed() const {
    timespec now{};
    clock_gettime(clock_, &now);
    return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec) - start_;
  }

 private:
  clockid_t clock_{};
  Duration start_{};
};

}  // namespace

struct ThreadPool::Backlog {
  std::map<uint64_t, std::move_only_function<void()>> jobs;
  uint64_t lastJob = 0;
  /** The threads that work on it, or are about to. */
  size_t turns = 0;
  /** The CPU time of the turns under way, and of those that are over. */
  std::list<Stopwatch> running;
  Duration spent{};
};

struct ThreadPool::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<std::shared_ptr<Backlog>> turns;
  size_t threads = 0;
  size_t idle = 0;
  bool closing = false;

  void takeTurn(std::unique_lock<std::mutex>& lock) {
    const auto backlog = std::move(turns.front());
    turns.pop_front();
    const auto stopwatch = backlog->running.emplace(backlog->running.end());
    while (!closing && !backlog->jobs.empty()) {
      auto job = std::move(backlog->jobs.extract(backlog->jobs.begin()).mapped());
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
    }
    backlog->spent += stopwatch->elapsed();
    backlog->running.erase(stopwatch);
    backlog->turns--;
  }

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      idle++;
      changed.wait_for(lock, kIdleLife, [this] { return closing || !turns.empty(); });
      idle--;
      if (closing || turns.empty()) break;
      takeTurn(lock);
    }
    threads--;
  }
};

ThreadPool::ThreadPool() : shared_(std::make_shared<Shared>()) {}

ThreadPool::~ThreadPool() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->closing = true;
  shared_->changed.notify_all();
}

ThreadPool::Queue::Queue(ThreadPool& pool) : shared_(pool.shared_), backlog_(std::make_shared<Backlog>()) {}

uint64_t ThreadPool::Queue::submit(std::move_only_function<void()> job) {
  std::unique_lock lock(shared_->mutex);
  const uint64_t number = ++backlog_->lastJob;
  backlog_->jobs.emplace(number, std::move(job));
  if (backlog_->turns == kThreadsForOneQueue) return number;
  backlog_->turns++;
  shared_->turns.push_back(backlog_);
  if (shared_->idle >= shared_->turns.size()) {
    lock.unlock();
    shared_->changed.notify_one();
    return number;
  }
  try {
    std::thread([shared = shared_] { shared->work(); }).detach();
    shared_->threads++;
  } catch (const std::system_error&) {
    // The user is out of processes. Without any thread, late is better than never.
    if (shared_->threads == 0) shared_->takeTurn(lock);
  }
  return number;
}

Duration ThreadPool::Queue::spent() const {
  const std::scoped_lock lock(shared_->mutex);
  Duration total = backlog_->spent;
  for (const Stopwatch& stopwatch : backlog_->running) total += stopwatch.elapsed();
  return total;
}

void ThreadPool::Queue::withdraw(uint64_t job) const {
  std::unique_lock lock(shared_->mutex);
  const auto withdrawn = backlog_->jobs.extract(job);
  // What it owns is destroyed outside the lock.
  lock.unlock();
}

}  // namespace bulkhead

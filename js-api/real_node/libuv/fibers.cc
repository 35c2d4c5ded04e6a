#include "js-api/real_node/libuv/fibers.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <memory>
#include <utility>

#include "ipc/base/architecture.h"
#include "ipc/base/mapping.h"
#include "js-api/real_node/libuv/seam.h"

namespace bulkhead::js::seam {

class Fiber {
 public:
  static inline Fiber* running = nullptr;

  static void start(FiberPool& pool, FiberPool::Job job) {
    Fiber* fiber = spare ? spare.release() : new Fiber;
    fiber->pool_ = &pool;
    fiber->job_ = std::move(job);
    fiber->resume();
  }

  FiberPool* pool() const { return pool_; }

  void resume() {
    do {
      if (errand_ != nullptr) (*std::exchange(errand_, nullptr))();
      running = this;
      swapcontext(&caller_, &own_);
      running = nullptr;
    } while (errand_ != nullptr);
    if (job_.work) return;
    auto then = std::move(job_.then);
    pool_->room_++;
    spare.reset(this);
    then();
  }

  void suspend() { swapcontext(&own_, &caller_); }

  void suspendFor(const std::function<void()>& errand) {
    errand_ = &errand;
    suspend();
  }

 private:
  /** Only what is touched takes memory. */
  static constexpr size_t kStackBytes = 512 * kKiB;
  static std::unique_ptr<Fiber> spare;

  Fiber() {
    const MutableBytes bytes = stack_.bytes();
    mprotect(bytes.data(), kPageBytes, PROT_NONE);
    getcontext(&own_);
    own_.uc_stack = {.ss_sp = bytes.data(), .ss_flags = 0, .ss_size = bytes.size()};
    makecontext(&own_, serve, 0);
  }

  [[noreturn]] static void serve() {
    for (Fiber& self = *running;; self.suspend()) {
      self.job_.work();
      self.job_.work = nullptr;
    }
  }

  ipc::Mapping stack_ = ipc::Mapping::anonymous(kStackBytes);
  ucontext_t own_{};
  ucontext_t caller_{};
  FiberPool* pool_ = nullptr;
  FiberPool::Job job_;
  const std::function<void()>* errand_ = nullptr;
};

std::unique_ptr<Fiber> Fiber::spare;

void FiberPool::submit(Job job) {
  waiting_.push_back(std::move(job));
  startMore();
}

void FiberPool::startMore() {
  while (room_ > 0 && !waiting_.empty()) {
    Job next = std::move(waiting_.front());
    waiting_.pop_front();
    room_--;
    Fiber::start(*this, std::move(next));
  }
}

FiberPool* FiberPool::current() { return Fiber::running != nullptr ? Fiber::running->pool() : nullptr; }

void FiberPool::onMainStack(const std::function<void()>& errand) {
  Fiber::running != nullptr ? Fiber::running->suspendFor(errand) : errand();
}

void FiberPool::waitFor(const std::function<void(std::function<void()>)>& begin) {
  Fiber* fiber = Fiber::running;
  begin([fiber] {
    job.realm->io.post(Io::Phase::kPoll, [fiber] {
      FiberPool& pool = *fiber->pool();
      fiber->resume();
      pool.startMore();
    });
  });
  fiber->suspend();
}

}  // namespace bulkhead::js::seam

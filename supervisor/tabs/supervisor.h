#pragma once

#include <cmath>
#include <map>

#include "supervisor/base/loop.h"
#include "supervisor/base/thread_pool.h"
#include "supervisor/base/timeshare.h"
#include "supervisor/limits/fairness.h"
#include "supervisor/limits/memory_limit.h"
#include "supervisor/process/machine.h"
#include "supervisor/process/signals.h"
#include "supervisor/process/spares.h"
#include "supervisor/services/ports/region.h"

namespace bulkhead {

class Context;

/** Owns what all tabs share, and knows every context. It outlives them. */
class Supervisor final : kj::TaskSet::ErrorHandler {
 public:
  /** Starts the zygote of the `first` kind. Throws std::runtime_error. */
  Supervisor(SupervisorLoop& events, std::filesystem::path workerProgram, ipc::Kind first = ipc::Kind::kWeb);
  ~Supervisor();
  KJ_DISALLOW_COPY_AND_MOVE(Supervisor);

  SupervisorLoop& events() { return events_; }
  kj::Timer& timer() { return events_.getTimer(); }
  const Machine& machine() const { return machine_; }
  /** How many busy processes are worth running at once. */
  unsigned cores() const { return static_cast<unsigned>(std::ceil(machine_.cores)); }
  Signals& signals() { return signals_; }
  /** Starts that kind's zygote when it is first wanted, which may throw std::system_error. */
  Spares& spares(ipc::Kind kind);
  /** A process of that kind for a script of `tab`, or without one, a process that can still fork. */
  kj::Promise<Forked> takeProcess(ipc::Kind kind, const void* tab);
  void killSpares();
  ThreadPool& pool() { return pool_; }
  Timeshare& timeshare() { return timeshare_; }
  RecentRunners& runners() { return runners_; }
  /** Keeps all tabs together below the machine's memory. */
  MemoryLimit& ceiling() { return ceiling_; }

  /** Returns the context's id, which counts from 1 and is never used again. */
  uint64_t enrol(Context& context);
  void dismiss(uint64_t id);
  /** A context with a wall limit runs, so the beginning of a suspension has to be known closely. */
  void keepHeartbeat();
  /** Null once it has ended. */
  Context* find(uint64_t id) const;
  const std::map<uint64_t, Context*>& contexts() const { return contexts_; }

  ipc::MemoryId newMemoryId() { return ++lastMemoryId_; }
  std::shared_ptr<DescriptorQuota> newDescriptorQuota() const;
  /** For what a tab's ended contexts leave. It has room of its own, so that it never gets another tab stopped. */
  std::shared_ptr<Account> newLeftoversAccount() const { return std::make_shared<Account>(leftovers_); }
  /** How much each such account may hold at present. */
  int64_t shareOfLeftovers() const;

  /** Destroys an object once the code that is running, which may be the object's own, has returned. */
  template <typename T>
  void destroyLater(std::unique_ptr<T> object) {
    tasks_.add(kj::evalLater([object = std::move(object)] {}));
  }

  /** A zygote or a template has been asked for many. */
  void onManyForks(pid_t zygote);

 private:
  void taskFailed(kj::Exception&& failure) override { abortOnFailure(kj::mv(failure)); }

  SupervisorLoop& events_;
  Signals signals_;
  Timeshare timeshare_;
  RecentRunners runners_;
  /** How many descriptors shared memory, files and sockets may still take, over all tabs. */
  std::shared_ptr<size_t> descriptorsLeft_;
  std::filesystem::path workerProgram_;
  std::map<ipc::Kind, Spares> spares_;
  Machine machine_ = Machine::read();
  std::map<uint64_t, Context*> contexts_;
  size_t tabs_ = 0;
  MemoryLimit ceiling_;
  std::shared_ptr<Account> leftovers_ = std::make_shared<Account>();
  uint64_t lastMemoryId_ = 0;
  uint64_t lastContextId_ = 0;
  ThreadPool pool_;
  bool hasCachedEngine_ = false;
  Alarm heartbeat_;
  kj::TaskSet tasks_{*this};
};

}  // namespace bulkhead

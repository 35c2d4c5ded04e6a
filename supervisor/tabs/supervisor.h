#pragma once

#include <map>
#include <unordered_set>

#include "supervisor/base/loop.h"
#include "supervisor/base/thread_pool.h"
#include "supervisor/base/timeshare.h"
#include "supervisor/front/monitor/monitor.h"
#include "supervisor/limits/fairness.h"
#include "supervisor/limits/memory_limit.h"
#include "supervisor/process/signals.h"
#include "supervisor/process/spares.h"

namespace bulkhead {

class Tab;

/** What all tabs share. It outlives them. */
class Supervisor final : kj::TaskSet::ErrorHandler {
 public:
  /** Throws std::system_error. */
  Supervisor(SupervisorLoop& events, const std::filesystem::path& workerProgram);
  ~Supervisor();
  KJ_DISALLOW_COPY_AND_MOVE(Supervisor);

  /** Destroys an object once the code that is running, which may be the object's own, has returned. */
  template <typename T>
  void destroyLater(std::unique_ptr<T> object) {
    tasks_.add(kj::evalLater([object = std::move(object)] {}));
  }

  /** A zygote or a template has been asked for many. */
  void onManyForks(pid_t zygote);

  kj::Timer& timer() { return events.getTimer(); }

  SupervisorLoop& events;
  Signals signals;
  Timeshare timeshare{timer()};
  RecentRunners runners;
  /** How many descriptors shared memory may still take, over all tabs. */
  std::shared_ptr<size_t> descriptorsLeft;
  Spares spares;
  const unsigned cores;
  std::unordered_set<Tab*> tabs;
  /** By id, from their making until they have ended. */
  std::map<uint64_t, Context*> contexts;
  /** Keeps all tabs together below the machine's memory. */
  MemoryLimit ceiling;
  /** What ended contexts have left. It has room of its own, so that it never gets another tab stopped. */
  std::shared_ptr<Account> leftovers = std::make_shared<Account>();
  uint64_t lastMemoryId = 0;
  uint64_t lastContextId = 0;
  ThreadPool pool;

 private:
  void taskFailed(kj::Exception&& failure) override { abortOnFailure(kj::mv(failure)); }

  bool hasCachedEngine_ = false;
  kj::TaskSet tasks_{*this};
  Monitor monitor_{*this};
};

}  // namespace bulkhead

#pragma once

#include <list>

#include "supervisor/alarm.h"
#include "supervisor/process/zygote.h"

namespace bulkhead {

/** Hands out sealed processes, keeps a few ready, and replaces the zygote when it dies. */
class Spares {
 public:
  /** Starts the zygote at once. `onManyForks` is called once, if the run turns out to need many. Throws
   * std::system_error. */
  Spares(kj::UnixEventPort& events, std::filesystem::path program, std::function<void(pid_t zygote)> onManyForks);
  KJ_DISALLOW_COPY_AND_MOVE(Spares);

  /** Requests take turns by `customer`, so that one tab's burst does not hold up another's spawn. */
  kj::Promise<Forked> take(const void* customer);

  /** The zygote could not start or seal itself, so that no script can run. */
  bool isBroken() const { return broken_; }

  /** Starts the killing of all spares, so that their ends overlap with other work. */
  void killAll();

 private:
  using Waiter = kj::Own<kj::PromiseFulfiller<Forked>>;
  struct Customer {
    const void* key;
    std::deque<Waiter> waiters;
  };

  void startZygote();
  void onForked(Forked forked);
  void onZygoteDied(int waitStatus);
  /** Gives `forked` to whoever is next. False, leaving it, if nobody waits. */
  bool serve(Forked& forked);
  void runOut();
  void order();

  kj::UnixEventPort& events_;
  std::filesystem::path program_;
  std::function<void(pid_t zygote)> onManyForks_;
  std::deque<std::unique_ptr<Process>> ready_;
  std::list<Customer> customers_;
  size_t waiting_ = 0;
  size_t wantedSpares_ = 0;
  size_t forks_ = 0;
  /** Whether the spares have lasted since the last restocking: in a burst, none would have time to warm up. */
  bool quiet_ = false;
  bool ranOut_ = false;
  bool broken_ = false;
  std::unique_ptr<Zygote> zygote_;
  Alarm orderNow_;
  Alarm restock_;
};

}  // namespace bulkhead

#pragma once

#include <list>

#include "supervisor/base/alarm.h"
#include "supervisor/process/zygote.h"

namespace bulkhead {

/** Hands out sealed processes, keeps a few ready, and replaces the zygote when it dies. */
class Spares {
 public:
  struct Source {
    /** Called at once, and again when the zygote has been killed. Throws std::runtime_error. */
    std::function<Zygote::Started()> start;
    std::string complaintIfBroken;
    /** Called once, if there turn out to be many. */
    std::function<void(pid_t zygote)> onManyForks;
  };

  Spares(kj::UnixEventPort& events, Source source);
  KJ_DISALLOW_COPY_AND_MOVE(Spares);

  /** Requests take turns by `customer`, so that one tab's burst does not hold up another's spawn. */
  kj::Promise<Forked> take(const void* customer);

  /** A process that can still fork. None are kept ready. */
  kj::Promise<Forked> takeForTemplate();

  /** Has the zygote prepare for many scripts that each read an input. */
  void expectReaders() { expectsReaders_ = true; }

  /** Must not destroy this object from inside the call. */
  std::function<void()> onZygoteDied;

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
  void onForked(Forked forked, ipc::ForkKind kind);
  void onDied(int waitStatus);
  /** Gives `forked` to whoever is next. False, leaving it, if nobody waits. */
  bool serve(Forked& forked);
  void runOut();
  /** The kind of fork that is needed next, if any is. */
  std::optional<ipc::ForkKind> wanted() const;
  void order();

  kj::UnixEventPort& events_;
  Source source_;
  std::deque<std::unique_ptr<Process>> ready_;
  std::list<Customer> customers_;
  std::deque<Waiter> templateWaiters_;
  size_t waiting_ = 0;
  size_t wantedSpares_ = 0;
  size_t forks_ = 0;
  /** Whether the spares have lasted since the last restocking: in a burst, none would have time to warm up. */
  bool quiet_ = false;
  bool ranOut_ = false;
  bool broken_ = false;
  bool expectsReaders_ = false;
  std::unique_ptr<Zygote> zygote_;
  Alarm orderNow_;
  Alarm restock_;
};

}  // namespace bulkhead

#pragma once

#include "clients/cpp/core/control.h"
#include "clients/cpp/core/peer.h"
#include "clients/cpp/core/tally.h"
#include "clients/cpp/core/watchdog.h"
#include "ipc/base/mapping.h"
#include "ipc/base/spin_policy.h"
#include "ipc/embedding/call_board.h"

namespace bulkhead::core {

class Hosted;

constexpr Clock::time_point kNever = Clock::time_point::max();

/** How long an answer is spun for. It is enough for a sleeping sandbox to wake, after which both ends spin. */
constexpr Duration kSpinWindow = std::chrono::microseconds(60);

/** How often a packet is tried again, when no descriptor says that it could go. */
constexpr Duration kRetryDelay = std::chrono::milliseconds(2);

/**
 * What the sandboxes of one runtime share: the supervisor's socket and call board, the ids, and the list of
 * those that `poll` has to look at.
 *
 * Locks are taken in this order: `receiving_`, a template's, a sandbox's, `mutex_`, and the Control's.
 */
class Hub {
 public:
  /** Waits for the hello. Throws std::runtime_error. */
  explicit Hub(Peer peer);
  ~Hub();

  // As in Runtime.
  int descriptor() const { return epoll_; }
  void poll();
  bool spin();
  Stats stats();
  void close();
  void join();
  pid_t pid() const { return peer_.pid; }

  /** After `join`: lets go of all that `poll` would have served, and of the descriptors. Sandboxes may outlive that. */
  void abandon();

  /** In a forked child the descriptors are still the parent's, and the locks may be held for ever. */
  bool isInForkedChild() const;
  /** Throws std::logic_error in one. */
  void checkProcess() const;

  const Bounds& caps() const { return caps_; }
  ipc::CallSlot& slot(uint32_t id) { return reinterpret_cast<ipc::CallSlot*>(board_.bytes().data())[id]; }
  Tally& tally() { return tally_; }

  /** Gives it an id, under which it is held and gets events until its `Ending`. */
  Result<uint32_t> admit(std::shared_ptr<Hosted> hosted);
  void send(Packet packet);
  /** Sends and delivers what can be. No lock may be held. */
  void exchange();
  /** For those that wait for the supervisor: ends everything if it has long stood still. No lock may be held. */
  void checkSupervisor();

  /** Has `poll` serve it, until it says that it needs no more. */
  void enlist(std::shared_ptr<Hosted> hosted);
  void unlist(const Hosted& hosted);
  /** False if the kernel has no room for that. */
  bool watchDoorbell(uint32_t id, int doorbell);
  void forgetDoorbell(int doorbell);
  void wakeAt(Clock::time_point time);

  /** An eventfd, with which other threads end one thread's `sleep`. It is null if there is none to be had. */
  kj::AutoCloseFd borrowAlarm();
  void returnAlarm(kj::AutoCloseFd alarm);

  struct Wakening {
    bool isRung;
    bool hasEvents;
    bool wasSignalled;
  };
  /** Either descriptor may be -1. */
  Wakening sleep(int alarm, int doorbell, Duration longest);

 private:
  using List = std::vector<std::shared_ptr<Hosted>>;

  void awaitHello();
  void dispatch(Event& event);
  void endAll(CallFailure why, bool isUnanswered = false);
  void giveUp();
  void watchBacklog();
  void handleDescriptors();
  void handleTimer();
  std::shared_ptr<Hosted> find(uint32_t id);
  List takeListed();
  void putBack(List list);
  void signal();

  Peer peer_;
  Control control_;
  const unsigned forksAtStart_;
  Bounds caps_;
  ipc::Mapping board_;
  kj::AutoCloseFd epoll_;
  kj::AutoCloseFd wakeUp_;
  kj::AutoCloseFd timer_;
  Tally tally_;
  std::once_flag joined_;

  /** Keeps events in order. */
  std::mutex receiving_;
  Watchdog watchdog_;
  std::atomic<bool> isGivenUp_ = false;

  std::mutex mutex_;
  /** By id. */
  List hosted_;
  std::vector<uint32_t> freeIds_;
  std::optional<CallFailure> whyGone_;
  std::atomic<bool> isGone_ = false;
  bool isAbandoned_ = false;
  std::vector<kj::AutoCloseFd> spareAlarms_;
  Clock::time_point timerAt_ = kNever;
  std::atomic<bool> watchesForRoom_ = false;

  List listed_;
  std::atomic<bool> hasNewlyListed_ = false;
  /** Set from a `poll` until `spin` says false. Meanwhile the embedder's loop needs no waking. */
  std::optional<Clock::time_point> turnEndsAt_;
  bool isSignalled_ = false;
  /** The polling thread's alone. */
  ipc::SpinPolicy spinPolicy_;
};

}  // namespace bulkhead::core

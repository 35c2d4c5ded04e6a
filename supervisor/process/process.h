#pragma once

#include <kj/async-unix.h>

#include <bitset>
#include <ctime>
#include <memory>
#include <optional>
#include <utility>

#include "ipc/base/mapping.h"
#include "ipc/base/system.h"
#include "ipc/context/vitals.h"

namespace bulkhead {

/** The kernel checks CPU timers on its own tick, every 1 to 4 ms, so this is as often as it will tell us. */
constexpr std::chrono::milliseconds kCpuTick{3};

/** Why a process is held with SIGSTOP. It runs while there is no reason. */
enum class Halt : uint8_t {
  /** A sandbox's worker, between the host's calls. */
  kResting,
  /** A busy worker, while others of its tab have the cores. */
  kAwaitsTurn,
  /** Ctrl-Z. */
  kSuspended,
};

/** How the kernel schedules a process. None of these changes its share of the cores. */
enum class Pace : uint8_t {
  /** It has a short time slice, with which it preempts the others as it wakes. */
  kPrompt,
  kOrdinary,
  /** It preempts nobody as it wakes, so it finds more to do each time. */
  kBatched,
};

/** A sealed child process. Destroying it kills and reaps it, if that has not been done. */
class Process {
 public:
  Process(pid_t pid, kj::AutoCloseFd socket, ipc::Mapping vitals);
  ~Process();
  KJ_DISALLOW_COPY_AND_MOVE(Process);

  /** For a template: leaves the process running, without its timer, and the killing and reaping to the caller. */
  static pid_t release(std::unique_ptr<Process> process);

  pid_t pid() const { return pid_; }
  int socket() const { return socket_; }
  ipc::Vitals& vitals() const { return *reinterpret_cast<ipc::Vitals*>(vitals_.bytes().data()); }

  bool isAlive() const;
  Duration cpuTime() const;

  /** How long it has waited for a core or its turn. A wait for a core shows only once it is over. */
  Duration waitTime() const;
  /** Before `reap`, with which the kernel forgets it. */
  void keepWaitTime();

  /** One that awaits its turn is let run to answer. */
  void ask(ipc::Vitals::Request request);
  void kill() const;
  /** This waits for `onReady`. A new fork has yet to tie its life to ours, and if stopped could outlive us. */
  void setHalted(Halt reason, bool halted);
  /** It has asked for its script. */
  void onReady();
  bool isHalted(Halt reason) const { return haltedFor_[std::to_underlying(reason)]; }
  /** How often it has been halted, each of which the kernel counts as a sleep. */
  int64_t halts() const { return halts_; }
  /** Lets it go on, if somebody else has stopped it, or has sent it a SIGSTOP that it has yet to take. */
  void resumeIfStopped() const;
  /** From the first call on, it sends `Signals::cpuTick()` for each `kCpuTick` that it runs. Throws std::system_error.
   */
  void startCpuTicks();

  /** Forks inherit the limit, so a template's must be one that can be raised again. */
  void limitData(int64_t bytes, bool canBeRaised) const;
  /** Lets its stack grow for a script that gets `scriptBytes`, though never past `mostBytes`. */
  void allowStack(size_t scriptBytes, int64_t mostBytes) const;

  Pace pace() const { return pace_; }
  void setPace(Pace pace);

  /** Kills it, closes the socket, and gives the wait status. */
  kj::Promise<int> reap(kj::UnixEventPort& events);

 private:
  int waitNow();

  pid_t pid_;
  kj::AutoCloseFd socket_;
  ipc::Mapping vitals_;
  clockid_t cpuClock_{};
  std::optional<timer_t> cpuTimer_;
  Pace pace_ = Pace::kPrompt;
  std::bitset<3> haltedFor_;
  bool isReady_ = false;
  int64_t halts_ = 0;
  Clock::time_point turnEndedAt_;
  Duration waitedForTurns_{};
  Duration finalWaitForCores_{};
  /** Set once it is reaped, from when on the pid may be anyone's. */
  std::optional<Duration> finalCpu_;
};

/** Gives this process the short time slice, which its children inherit. */
void preferLowLatency();

}  // namespace bulkhead

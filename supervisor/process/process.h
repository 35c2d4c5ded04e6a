#pragma once

#include <kj/async-unix.h>

#include <ctime>
#include <memory>
#include <optional>

#include "ipc/mapping.h"
#include "ipc/system.h"
#include "ipc/vitals.h"

namespace bulkhead {

struct Scheduling {
  /** On top of the supervisor's own. */
  int niceness = 0;
  bool idleClass = false;
  /** A process with a shorter one preempts others as it wakes. Zero is the kernel's default. Heeded from Linux 6.12. */
  Duration slice = std::chrono::microseconds(100);

  bool operator==(const Scheduling&) const = default;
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

  void poke(ipc::Vitals::Request request) const;
  void kill() const;
  void setHalted(bool halted) const;

  /** Sends `Signals::cpuTick()` whenever it has run for `interval`. Throws std::system_error. */
  void startCpuTicks(Duration interval);

  /** Forks inherit the limit, so a template's must be one that can be raised again. */
  void limitData(int64_t bytes, bool canBeRaised) const;

  /** Without privileges, neither niceness nor the idle class can be taken back. */
  void schedule(const Scheduling& scheduling) const;

  /** Kills it, closes the socket, and gives the wait status. */
  kj::Promise<int> reap(kj::UnixEventPort& events);

 private:
  int waitNow();

  pid_t pid_;
  kj::AutoCloseFd socket_;
  ipc::Mapping vitals_;
  clockid_t cpuClock_{};
  std::optional<timer_t> cpuTimer_;
  /** Set once it is reaped, from when on the pid may be anyone's. */
  std::optional<Duration> finalCpu_;
};

/** Gives this process the default `Scheduling`, which its children inherit. */
void preferLowLatency();

}  // namespace bulkhead

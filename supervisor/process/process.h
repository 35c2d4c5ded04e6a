#pragma once

#include <kj/async-unix.h>

#include <ctime>
#include <optional>

#include "ipc/mapping.h"
#include "ipc/system.h"
#include "ipc/vitals.h"

namespace bulkhead {

/** A sealed child process. Destroying it kills and reaps it, if that has not been done. */
class Process {
 public:
  Process(pid_t pid, kj::AutoCloseFd socket, ipc::Mapping vitals);
  ~Process();
  KJ_DISALLOW_COPY_AND_MOVE(Process);

  pid_t pid() const { return pid_; }
  int socket() const { return socket_; }
  ipc::Vitals& vitals() const { return *reinterpret_cast<ipc::Vitals*>(vitals_.bytes().data()); }

  bool isAlive() const;
  Duration cpuTime() const;

  void poke(ipc::Vitals::Request request) const;
  void kill() const;

  /** Sends `Signals::cpuTick()` whenever it has run for `interval`. Throws std::system_error. */
  void startCpuTicks(Duration interval);

  void limitData(int64_t bytes) const;
  /** Never lowers the limit. */
  void allowDescriptors(size_t count);

  /** Makes it yield to others. Without privileges this cannot be undone. */
  void deprioritize(int niceness, bool idleClass) const;

  /** Kills it, closes the socket, and gives the wait status. */
  kj::Promise<int> reap(kj::UnixEventPort& events);

 private:
  int waitNow();

  pid_t pid_;
  kj::AutoCloseFd socket_;
  ipc::Mapping vitals_;
  clockid_t cpuClock_{};
  std::optional<timer_t> cpuTimer_;
  size_t allowedDescriptors_ = 0;
  /** Set once it is reaped, from when on the pid may be anyone's. */
  std::optional<Duration> finalCpu_;
};

/** Asks for a short time slice, which lets a waking process preempt a busy one. Children inherit it. */
void preferLowLatency();

}  // namespace bulkhead

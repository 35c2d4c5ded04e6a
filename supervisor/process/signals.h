#pragma once

#include <kj/async-unix.h>

#include <functional>
#include <unordered_map>

namespace bulkhead {

/** The supervisor's signals, as events. Make it before any thread, which inherits the blocked set. */
class Signals {
 public:
  explicit Signals(kj::UnixEventPort& events);
  KJ_DISALLOW_COPY_AND_MOVE(Signals);

  /** The signal of the timers that count contexts' CPU time. Its value is the context's pid. */
  static int cpuTick() { return SIGRTMIN; }

  /** SIGINT, SIGTERM or SIGHUP. */
  std::function<void(int signal)> onInterrupt;
  /** Ctrl-Z. Called with true before this process is suspended, and with false when it goes on. */
  std::function<void(bool suspended)> onSuspend;
  std::unordered_map<pid_t, std::function<void()>> onCpuTick;

 private:
  kj::Promise<void> listen();
  void suspend() const;

  kj::AutoCloseFd fd_;
  kj::UnixEventPort::FdObserver observer_;
  kj::Promise<void> task_;
};

/** Ends this process as if it had never caught `signal`, so that a shell's loop stops too. */
[[noreturn]] void dieBy(int signal);

}  // namespace bulkhead

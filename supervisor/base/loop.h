#pragma once

#include <kj/async-unix.h>

#include <utility>

#include "ipc/base/spin_policy.h"
#include "supervisor/base/suspension.h"

namespace bulkhead {

/** KJ's own loop, which stays awake for a moment while a context makes one call after another. */
class SupervisorLoop final : public kj::UnixEventPort {
 public:
  kj::WaitScope& waitScope() { return waitScope_; }

  /** The call that is being answered is of a kind that scripts make in long runs, each waiting for the last. */
  void expectCall() { expectsCall_ = true; }

  bool wait() override {
    suspension::noteRunning();
    if (!std::exchange(expectsCall_, false)) return UnixEventPort::wait();
    bool woken = false;
    const auto hasEvents = [&] {
      woken = poll();
      return woken || loop_.isRunnable();
    };
    return spinPolicy_.spinUntil(kWindow, hasEvents) ? woken : UnixEventPort::wait();
  }

 private:
  static constexpr std::chrono::microseconds kWindow{40};

  kj::EventLoop loop_{*this};
  kj::WaitScope waitScope_{loop_};
  ipc::SpinPolicy spinPolicy_;
  bool expectsCall_ = false;
};

}  // namespace bulkhead

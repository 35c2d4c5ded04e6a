#pragma once

#include <kj/async.h>
#include <kj/timer.h>

#include <functional>

#include "ipc/base/system.h"

namespace bulkhead {

/** Runs one action later, at most once however often it is asked to, and never after its own end. */
class Alarm {
 public:
  Alarm(kj::Timer& timer, std::function<void()> action) : timer_(timer), action_(std::move(action)) {}
  KJ_DISALLOW_COPY_AND_MOVE(Alarm);

  /** A zero delay still lets the loop look for I/O first. Does nothing if already set. */
  void setIn(Duration delay);

  /** Before the loop next looks for I/O. Does nothing if already set. */
  void setNow();

  void cancel();
  bool isSet() const { return set_; }

 private:
  void arm(kj::Promise<void> due);

  kj::Timer& timer_;
  std::function<void()> action_;
  bool set_ = false;
  kj::Maybe<kj::Promise<void>> pending_;
  /** A promise cannot be destroyed from inside itself, and the action may set the alarm again. */
  kj::Maybe<kj::Promise<void>> running_;
};

/** For promises that cannot fail unless an invariant is broken. */
[[noreturn]] void abortOnFailure(kj::Exception&& failure);
/** Runs such a promise without anybody waiting for it. */
kj::Promise<void> mustSucceed(kj::Promise<void> promise);

}  // namespace bulkhead

#include "supervisor/base/alarm.h"

#include <kj/debug.h>

namespace bulkhead {

void Alarm::setIn(Duration delay) {
  if (set_) return;
  // The timer's own idea of now is as old as the loop's last wait.
  arm(timer_.atTime(kj::systemPreciseMonotonicClock().now() + delay.count() * kj::NANOSECONDS));
}

void Alarm::setNow() {
  if (!set_) arm(kj::evalLater([] {}));
}

void Alarm::cancel() {
  set_ = false;
  pending_ = nullptr;
}

void Alarm::arm(kj::Promise<void> due) {
  set_ = true;
  pending_ = mustSucceed(due.then([this] {
    set_ = false;
    running_ = kj::mv(pending_);
    action_();
  }));
}

kj::Promise<void> mustSucceed(kj::Promise<void> promise) {
  return promise.eagerlyEvaluate([](kj::Exception&& failure) { abortOnFailure(kj::mv(failure)); });
}

void abortOnFailure(kj::Exception&& failure) {
  KJ_LOG(FATAL, "bulkhead: internal error", failure);
  std::abort();
}

}  // namespace bulkhead

#pragma once

#include "ipc/base/spin_policy.h"
#include "ipc/ports/ports.h"

namespace bulkhead {

/** Keeps the event loop turning for a moment after a message has come or gone, since another often follows. */
class Spinner {
 public:
  explicit Spinner(ipc::Ports& ports) : ports_(ports) {}

  /** Spins briefly. True if the loop should turn again without sleeping. */
  bool spin();

  void onDelivered();

 private:
  ipc::Ports& ports_;
  /** Set from the first spin after a message until the next message. */
  std::optional<Clock::time_point> giveUpAt_;
  bool delivered_ = false;
  /** Apart, because a program that pauses between requests still gets each answer at once. */
  ipc::SpinPolicy afterDelivery_;
  ipc::SpinPolicy afterPost_;
  ipc::SpinPolicy* policy_ = &afterDelivery_;
};

}  // namespace bulkhead

#pragma once

#include "ipc/base/spin_policy.h"
#include "ipc/ports/ports.h"

namespace bulkhead {

/** Keeps the event loop turning for a moment after a message, since the next one often follows. */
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
  ipc::SpinPolicy spinPolicy_;
};

}  // namespace bulkhead

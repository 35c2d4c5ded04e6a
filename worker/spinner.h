#pragma once

#include "ipc/ports.h"
#include "ipc/system.h"

namespace bulkhead {

/**
 * Decides whether to keep looking at the lanes for a moment instead of sleeping, since a wake-up
 * costs far more than a message. A spin that finds nothing makes the next ones rarer, so a quiet
 * context, or one whose peer has no core to run on, soon stops paying for it.
 */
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
  unsigned skipsLeft_ = 0;
  unsigned skipsAfterMiss_ = 0;
};

}  // namespace bulkhead

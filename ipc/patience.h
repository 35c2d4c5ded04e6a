#pragma once

#include <algorithm>

#include "ipc/system.h"

namespace bulkhead::ipc {

/**
 * Decides whether to keep looking for a moment instead of sleeping, since a wake-up costs far more than
 * a message. A spin that finds nothing makes the next ones rarer, so a process that has little to do,
 * or whose peer has no core to run on, soon stops paying for it.
 */
class Patience {
 public:
  bool isWorthSpinning() {
    if (skipsLeft_ == 0) return true;
    skipsLeft_--;
    return false;
  }

  void onFound() { skipsAfterMiss_ /= 2; }
  void onMissed() { skipsLeft_ = skipsAfterMiss_ = std::min((2 * skipsAfterMiss_) + 1, kMostSkips); }

  /** All of that in one. False if the caller should sleep after all. */
  template <typename Look>
  bool spinUntil(Duration window, Look found) {
    if (!isWorthSpinning()) return false;
    for (const auto end = Clock::now() + window; Clock::now() < end;) {
      if (!found()) continue;
      onFound();
      return true;
    }
    onMissed();
    return false;
  }

 private:
  static constexpr unsigned kMostSkips = 255;

  unsigned skipsLeft_ = 0;
  unsigned skipsAfterMiss_ = 0;
};

}  // namespace bulkhead::ipc

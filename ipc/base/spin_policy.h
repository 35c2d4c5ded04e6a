#pragma once

#include <algorithm>
#include <utility>

#include "ipc/base/system.h"

namespace bulkhead::ipc {

/**
 * Decides whether to keep looking for a moment instead of sleeping, since a wake-up costs far more than
 * a message. A spin that finds nothing makes the next ones rarer, so a process that has little to do,
 * or whose peer has no core to run on, soon stops paying for it.
 */
class SpinPolicy {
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
    const auto start = Clock::now();
    for (Duration spent{}; spent < window; spent = Clock::now() - start) {
      if (!found()) continue;
      spun_ += spent;
      onFound();
      return true;
    }
    spun_ += window;
    onMissed();
    return false;
  }

  /** How long `spinUntil` has spun since this was last asked. */
  Duration takeSpun() { return std::exchange(spun_, {}); }

 private:
  static constexpr unsigned kMostSkips = 255;

  unsigned skipsLeft_ = 0;
  unsigned skipsAfterMiss_ = 0;
  Duration spun_{};
};

}  // namespace bulkhead::ipc

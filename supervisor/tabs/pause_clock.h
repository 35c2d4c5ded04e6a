#pragma once

#include "ipc/base/system.h"

namespace bulkhead {

/** Adds up the time in which at least one pause was going on. */
class PauseClock {
 public:
  void pause() {
    if (paused_++ == 0) since_ = Clock::now();
  }

  void resume() {
    if (--paused_ == 0) before_ += Clock::now() - since_;
  }

  Duration total() const { return before_ + (paused_ > 0 ? Clock::now() - since_ : Duration()); }

 private:
  size_t paused_ = 0;
  Clock::time_point since_;
  Duration before_{};
};

}  // namespace bulkhead

#pragma once

#include "supervisor/alarm.h"

namespace bulkhead {

class Context;

/**
 * Finds the moment from which nothing in a tab can happen: each context sleeps with no timer or I/O,
 * and no message is on its way. It costs a round trip nothing, because contexts only count in their
 * vitals. The supervisor watches one busy context at a time, and looks at all when that goes idle.
 */
class Idleness {
 public:
  Idleness(kj::Timer& timer, std::function<Context&()> root);

  /** The watched context has gone idle, or a context has ended. */
  void reconsider();

 private:
  void check();
  void retry();

  std::function<Context&()> root_;
  Duration delay_{};
  Clock::time_point lastCheck_;
  Alarm check_;
};

}  // namespace bulkhead

#pragma once

#include <sys/types.h>

#include "clients/cpp/core/control.h"
#include "ipc/base/system.h"

namespace bulkhead::core {

/** Whether a signal such as SIGSTOP has stopped the process. */
bool isStopped(pid_t process);

/**
 * Finds out that a supervisor has ceased to read its socket. It counts its own looks and not the time, so a host
 * that was itself busy or suspended does not blame the supervisor.
 */
class Watchdog {
 public:
  static constexpr Duration kPeriod = std::chrono::milliseconds(200);

  void onEvent() { hasHeard_ = true; }

  /** To be asked again and again while something waits for the supervisor. May send it a packet to read. */
  bool hasGivenUp(Control& control, pid_t supervisor);

 private:
  Clock::time_point nextLook_;
  bool hasHeard_ = true;
  unsigned silentLooks_ = 0;
};

}  // namespace bulkhead::core

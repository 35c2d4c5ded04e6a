#pragma once

#include <vector>

#include "supervisor/base/alarm.h"
#include "supervisor/process/process.h"

namespace bulkhead {

/** Gets the JavaScript stack of a process that goes on running. */
class StackProbe {
 public:
  /** Empty if no script is running. Absent if the process ended, or is where V8 cannot be interrupted. */
  using Stack = std::optional<std::string>;

  StackProbe(kj::Timer& timer, Process& process);
  ~StackProbe();
  KJ_DISALLOW_COPY_AND_MOVE(StackProbe);

  /** Settles within half a second. */
  kj::Promise<Stack> ask();

 private:
  void check();
  void answer(const Stack& stack);

  Process& process_;
  uint32_t shownBefore_ = 0;
  Clock::time_point giveUpAt_;
  std::vector<kj::Own<kj::PromiseFulfiller<Stack>>> askers_;
  Alarm check_;
};

}  // namespace bulkhead

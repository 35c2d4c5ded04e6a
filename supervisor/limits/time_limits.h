#pragma once

#include "supervisor/alarm.h"
#include "supervisor/limits/limits.h"

namespace bulkhead {

class Context;
class Supervisor;

/** Enforces a running context's CPU, wall and blocking limits. */
class TimeLimits {
 public:
  TimeLimits(Supervisor& supervisor, Context& context, const Limits& limits);

  /** The context has used another tick of CPU time. */
  void onCpuTick();

  // For a sandbox, whose limits are those of the call that it is in.
  void setBlock(std::optional<Duration> limit) { limits_.block = limit; }
  void stopForCpu(Duration limit);
  void stopForWall(Duration limit);

 private:
  void checkCpu();
  void checkWall();

  Context& context_;
  Limits limits_;
  unsigned cores_;
  /** By the clock that stops for a debugger. */
  Clock::time_point start_;
  uint64_t turn_ = 0;
  Duration cpuAtTurn_{};
  Alarm cpuAlarm_;
  Alarm wallAlarm_;
};

}  // namespace bulkhead

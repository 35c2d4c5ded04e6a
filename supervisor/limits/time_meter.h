#pragma once

#include "supervisor/base/alarm.h"
#include "supervisor/base/limits.h"
#include "supervisor/base/outcome.h"

namespace bulkhead {

class Context;
class Supervisor;

/** A stretch of a context's life that has time limits of its own: all of a script's, or one call to a sandbox. */
struct Stint {
  /** Differs from that of the last one. */
  uint64_t number = 0;
  Clock::time_point startedAt;
  Limits limits{};
  /** Between two calls a sandbox has no work, and using up `limits.cpu` there is a violation. */
  bool isRest = false;
};

/**
 * Enforces a running context's CPU, wall and blocking limits, and holds against it only the time that is its own.
 * A sandbox's call is noticed at its first tick of CPU time, so a short one costs the supervisor nothing.
 */
class TimeMeter {
 public:
  /** Gives the present stint, or nothing if that is just changing. */
  using Source = std::function<std::optional<Stint>()>;

  TimeMeter(Supervisor& supervisor, Context& context, Source source);

  /** Makes it notice a new stint at once. */
  void look();
  /** The context has used another tick of CPU time, its own or the supervisor's. */
  void onCpuTick();
  /** For a host, by whose clock the call is overdue. False if it has time left, and is stopped when that is up. */
  bool checkDeadline();

 private:
  /** Running totals for the context and its workers. */
  struct Readings {
    Duration cpu{};
    Duration ownCpu{};
    Duration collecting{};
    // The rest are read only under a wall limit.
    Duration paused{};
    /** The supervisor was suspended, or the host did not take its output. */
    Duration held{};
    Duration waitedForCores{};
    Duration machineBusy{};
  };

  /** False if the stint that the alarms were set for is over. */
  bool refresh();
  void begin(const Stint& stint);
  Readings readCpu() const;
  Readings readAll() const;
  /** The collector's time between two readings that may be for the garbage of earlier calls. */
  Duration excusedCollecting(const Readings& from, const Readings& to) const;

  void checkCpu();
  void checkBlock();
  /** `isRunningNow` says that no wait for a core is missing from the kernel's sum. */
  void checkWall(bool isRunningNow);
  void stop(Reason reason, const std::string& what, const char* option, const char* key);

  Context& context_;
  Source source_;
  unsigned cores_;
  std::optional<Stint> stint_;
  Clock::time_point noticedAt_;
  Readings atStart_;
  Duration mostCollecting_{};
  uint64_t turn_ = 0;
  Readings atTurn_;
  Clock::time_point earliestTimeout_;
  Alarm cpuAlarm_;
  Alarm wallAlarm_;
};

}  // namespace bulkhead

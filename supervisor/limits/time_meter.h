#pragma once

#include "supervisor/base/alarm.h"
#include "supervisor/limits/limited_context.h"
#include "supervisor/process/machine.h"

namespace bulkhead {

/** A stretch of a context's life that has time limits of its own: all of a script's, or one call to a sandbox. */
struct Stint {
  enum class Kind : uint8_t {
    kScript,
    kCall,
    /** Between two calls a sandbox has no work, and using up its CPU limit there is a violation. */
    kRest,
  };

  Kind kind = Kind::kScript;
  /** Differs from that of the last one. */
  uint64_t number = 0;
  Clock::time_point startedAt;
  Limits limits{};
  /** Time that does not count against each, by the host's word. */
  Limits credits{};
  /**
   * Set for a call. One that sleeps is its host's to time out, since only that knows whether it has answered or
   * has been kept waiting. This tells the host not to do so yet.
   */
  std::function<void(Clock::time_point until)> deferTimeout{};
  /** Set for a call that is to be interrupted at a limit. The context is stopped only if it goes on regardless. */
  std::function<void(Limit)> interrupt{};
};

/**
 * Enforces a running context's CPU, wall and blocking limits, and holds against it only the time that is its own.
 * A sandbox's call is noticed at its first tick of CPU time, or when half its wall time is up, so a short one costs the
 * supervisor nothing.
 */
class TimeMeter {
 public:
  /** Gives the present stint, or nothing if that is just changing. */
  using Source = std::function<std::optional<Stint>()>;

  TimeMeter(LimitedContext& context, kj::Timer& timer, const Machine& machine, Source source);

  /** Makes it notice a new stint at once. */
  void look();
  /** The context has used another tick of CPU time, its own or the supervisor's. */
  void onCpuTick();

  /** For whoever else has to measure the context. */
  std::function<void()> onTick;

 private:
  /** Running totals for the context and its workers. */
  struct Readings {
    Duration cpu{};
    Duration ownCpu{};
    Duration collecting{};
    // The rest are read only under a wall limit.
    Duration paused{};
    /** The supervisor was suspended, or others held the tab up. */
    Duration held{};
    Duration waitedForCores{};
    Duration machineBusy{};
  };

  /** A limit that has been passed by a call that is being interrupted. */
  struct Overrun {
    Reason reason;
    Limit limit;
    std::string complaint;
    Readings at;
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
  void checkOverrun();
  void stop(Reason reason, Limit limit, const std::string& what);

  LimitedContext& context_;
  Source source_;
  const Machine& machine_;
  std::optional<Stint> stint_;
  std::optional<Overrun> overrun_;
  Readings atStart_;
  Clock::time_point noticedAt_;
  /** The most that a call can have waited for a core before it was noticed. */
  Duration waitedUnnoticed_{};
  Duration mostCollecting_{};
  uint64_t turn_ = 0;
  Readings atTurn_;
  Clock::time_point earliestTimeout_;
  Alarm cpuAlarm_;
  Alarm wallAlarm_;
};

}  // namespace bulkhead

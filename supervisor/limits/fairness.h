#pragma once

#include <unordered_map>

#include "supervisor/process/process.h"
#include "supervisor/process/procfs.h"

namespace bulkhead {

/**
 * The kernel shares the cores between processes, so a tab with a hundred busy workers would get a
 * hundred shares. When a tab has more busy contexts than there are cores, this lowers its workers'
 * priority until together they weigh as much as one. Busy contexts also get longer time slices than
 * those that mostly sleep, which lets the latter preempt them.
 */
class Fairness {
 public:
  explicit Fairness(unsigned cores) : cores_(cores) {}

  /** A context has used another tick of CPU time. */
  void onCpuTick(const Process& process, const ProcessStatus& status, bool isTab);
  void forget(const Process& process) { members_.erase(&process); }

 private:
  struct Member {
    bool isTab = false;
    ProcessStatus last{};
    std::optional<Clock::time_point> busyAt;
    /** Steps of niceness. It never falls. */
    int level = 0;
    Scheduling applied;
  };

  void shareOut();
  static void reschedule(const Process& process, Member& member);

  unsigned cores_;
  std::unordered_map<const Process*, Member> members_;
  size_t busy_ = 0;
};

}  // namespace bulkhead

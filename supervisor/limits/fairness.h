#pragma once

#include <unordered_map>

#include "supervisor/process/process.h"
#include "supervisor/process/procfs.h"

namespace bulkhead {

/**
 * The kernel shares the cores between processes, so a tab with a hundred busy workers would get a
 * hundred shares. When a tab has more busy contexts than there are cores, this lowers their
 * priority until together they weigh as much as one.
 */
class Fairness {
 public:
  explicit Fairness(unsigned cores) : cores_(cores) {}

  /** A worker has used another tick of CPU time. */
  void onCpuTick(const Process& process, const ProcessStatus& status);
  void forget(const Process& process) { workers_.erase(&process); }

 private:
  struct Worker {
    ProcessStatus last{};
    std::optional<Clock::time_point> busyAt;
    int level = 0;
  };

  unsigned cores_;
  std::unordered_map<const Process*, Worker> workers_;
  size_t busy_ = 0;
};

}  // namespace bulkhead

#pragma once

#include <ctime>
#include <utility>

#include "ipc/context/vitals.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead::js {

/** Cuts a live sandbox's CPU time into laps, for its calls to be charged with. */
class Stopwatch {
 public:
  /** The CPU time since the last lap, without the collector's as far as that is excused. */
  Duration lap(const ipc::Vitals& vitals) {
    const auto now = Clock::now();
    const Duration passed = now - std::exchange(lappedAt_, now);
    // The CPU clock takes a system call. In so short a time, the process has hardly waited for anything.
    if (passed < kShortLap) {
      cpu_ += passed;
      return passed;
    }
    if (std::exchange(hasNewCall_, false) || now - excusedAt_ >= std::chrono::seconds(1)) {
      excusedAt_ = now;
      excusable_ =
          (1 + (std::max<int64_t>(vitals.allocatedBytes, 0) / static_cast<int64_t>(kMiB))) * ipc::kCollectingForEachMiB;
    }
    const Duration cpu = cpuTime();
    const Duration used = std::clamp(cpu - std::exchange(cpu_, cpu), Duration(), passed);
    const Duration collecting = vitals.collectingTime(cpu);
    const Duration excused =
        std::clamp(collecting - std::exchange(collecting_, collecting), Duration(), std::min(used, excusable_));
    excusable_ -= excused;
    return used - excused;
  }

  /** Each call may meet the garbage of all before it. */
  void onCall() { hasNewCall_ = true; }

  static Duration cpuTime() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  }

 private:
  static constexpr std::chrono::microseconds kShortLap{50};

  Clock::time_point lappedAt_ = Clock::now();
  Duration cpu_ = cpuTime();
  Duration collecting_{};
  Duration excusable_{};
  Clock::time_point excusedAt_;
  bool hasNewCall_ = false;
};

}  // namespace bulkhead::js

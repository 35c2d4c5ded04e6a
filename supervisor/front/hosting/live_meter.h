#pragma once

#include "ipc/embedding/call_board.h"
#include "supervisor/limits/limited_context.h"

namespace bulkhead {

/**
 * Holds a live sandbox to the sum of its limits on CPU time. Only the sandbox can tell its calls apart, and it
 * interrupts each at its own limit. This needs none of its word: time that the open calls' limits do not cover must
 * come out of the allowance for work that belongs to no call. What a call leaves unused goes with it.
 */
class LiveMeter {
 public:
  /** `eachSecond` is that allowance, if it is not the usual one. */
  LiveMeter(const ipc::CallSlot& slot, std::optional<Duration> eachSecond);

  void onCpuTick(LimitedContext& context);

 private:
  /** Since the last tick, less what is excused. */
  Duration takeUsed(LimitedContext& context, bool startsAfresh);

  const ipc::CallSlot& slot_;
  const Duration eachSecond_;
  uint64_t granted_;
  /** What is left of the open calls' limits, and of the allowance. */
  std::chrono::microseconds forCalls_{};
  Duration allowance_;
  Clock::time_point tickedAt_ = Clock::now();
  Duration cpu_{};
  Duration collecting_{};
  Duration excusable_{};
  Clock::time_point excusedAt_;
};

}  // namespace bulkhead

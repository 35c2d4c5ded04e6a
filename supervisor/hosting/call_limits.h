#pragma once

#include "ipc/call_board.h"
#include "supervisor/limits/limits.h"

namespace bulkhead {

class Context;

/**
 * Holds a sandbox to the limits of the call that it is in, which its host has put on the call board.
 * It looks only when the sandbox has used a tick of CPU time, so a short call costs it nothing.
 */
class CallLimits {
 public:
  /** `caps` bound whatever the board says. */
  CallLimits(std::shared_ptr<const ipc::CallSlot> slot, const Limits& caps) : slot_(std::move(slot)), caps_(caps) {}

  void onCpuTick(Context& sandbox);

 private:
  std::shared_ptr<const ipc::CallSlot> slot_;
  Limits caps_;
  std::optional<uint64_t> serial_;
  /** At the first tick in this call, or since the last one ended. */
  Duration cpuAtFirstTick_{};
};

}  // namespace bulkhead

#pragma once

#include "ipc/embedding/call_board.h"
#include "supervisor/limits/time_meter.h"

namespace bulkhead {

/** The call that a sandbox is in, by its host's word on the call board. `caps` bound whatever that says. */
std::optional<Stint> readCall(ipc::CallSlot& slot, const Limits& caps, Process& process);

}  // namespace bulkhead

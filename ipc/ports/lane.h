#pragma once

#include "ipc/base/ring.h"

namespace bulkhead::ipc {

/**
 * Starts each frame of a lane, and the clone follows. For a broadcast it is the time of posting. On a channel it is
 * `Message.spare` of supervisor.capnp, and a frame without a clone says that its writer has closed the port.
 */
using Note = uint64_t;

/** A channel's lanes grow from this. Those of a broadcast keep it. */
constexpr size_t kFirstLaneBytes = 32 * kKiB;

}  // namespace bulkhead::ipc

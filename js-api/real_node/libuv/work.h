#pragma once

#include <cstddef>

namespace bulkhead::js::seam {

/** As many as libuv has threads. */
constexpr size_t kMostWorkAtOnce = 4;

/** Whether the running code is a job that Node.js has given to `uv_queue_work`. */
bool isInWork();

}  // namespace bulkhead::js::seam

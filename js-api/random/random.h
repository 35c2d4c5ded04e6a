#pragma once

#include "ipc/base/bytes.h"

namespace bulkhead::js {

/** From the kernel each time, and past the C library's generator, so there is no state for a fork to share. */
void fillWithRandom(MutableBytes bytes);

}  // namespace bulkhead::js

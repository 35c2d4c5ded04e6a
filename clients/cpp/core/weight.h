#pragma once

#include "ipc/base/bytes.h"

namespace bulkhead::core {

/** About the most memory that a host of any language takes for the value in a clone. The clone may be hostile. */
size_t weigh(Bytes clone, size_t maxBytes);

}  // namespace bulkhead::core

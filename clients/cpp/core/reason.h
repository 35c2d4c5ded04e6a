#pragma once

#include "bulkhead/types.h"

namespace bulkhead::core {

/** The inverse of `toString`. What it does not know is `kCrashed`. */
Reason reasonNamed(std::string_view name);

}  // namespace bulkhead::core

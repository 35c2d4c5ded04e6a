#pragma once

#include "supervisor/front/cli/options.h"

namespace bulkhead {

/** `bulkhead run`. Returns the exit status. Throws std::runtime_error if nothing could run. */
int run(const RunCommand& command);

}  // namespace bulkhead

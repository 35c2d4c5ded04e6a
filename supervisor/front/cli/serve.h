#pragma once

#include "supervisor/front/cli/options.h"

namespace bulkhead {

/** Serves host programs until it is told to end, or until the one host of a private supervisor has gone. */
int serve(const ServeCommand& command);

}  // namespace bulkhead

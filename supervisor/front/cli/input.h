#pragma once

#include "supervisor/front/cli/options.h"
#include "supervisor/services/files/scope.h"

namespace bulkhead {

/** Gives each tab of a run its stdin. */
using Input = std::function<files::Stdin()>;

/** `onFailure` is called from another thread, if stdin turns out to be too large. Throws std::runtime_error. */
Input findInput(const RunCommand& command, std::function<void(std::string)> onFailure);

}  // namespace bulkhead

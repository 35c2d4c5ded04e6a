#pragma once

#include "supervisor/front/cli/options.h"
#include "supervisor/services/files/scope.h"

namespace bulkhead {

/** One input that each script runs with. */
struct Input {
  /** As the user wrote it. Unset without `--stdin`. */
  std::optional<std::string> name;
  /** Gives each tab its stdin. */
  std::function<files::Stdin()> copy;
};

/**
 * One for each `--stdin`, or else the run's own. `onFailure` is called from another thread, if one turns out to be too
 * large. Throws std::runtime_error.
 */
std::vector<Input> findInputs(const RunCommand& command, const std::function<void(std::string)>& onFailure);

}  // namespace bulkhead

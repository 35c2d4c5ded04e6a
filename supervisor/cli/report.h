#pragma once

#include "supervisor/outcome.h"

namespace bulkhead {

/** One line of `--report`, with its newline. */
std::string reportLine(const std::string& script, const Outcome& outcome);

}  // namespace bulkhead

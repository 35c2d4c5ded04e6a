#pragma once

#include "supervisor/cli/options.h"
#include "supervisor/context.h"

namespace bulkhead {

/** A script from the command line, waiting for its turn. */
struct Entrant {
  Script script;
  std::shared_ptr<const Permissions> permissions;
};

/** Checks every script before any runs. Throws std::runtime_error, naming the script and the cause. */
std::vector<Entrant> findScripts(const RunCommand& command);

}  // namespace bulkhead

#pragma once

#include "supervisor/front/cli/options.h"
#include "supervisor/tabs/context.h"

namespace bulkhead {

/** A script from the command line, with what its tabs may reach. */
struct Entrant {
  Script script;
  std::shared_ptr<const Permissions> permissions;
};

/** Checks every script before any runs. Throws std::runtime_error, naming the script and the cause. */
std::vector<Entrant> findScripts(const RunCommand& command);

}  // namespace bulkhead

#pragma once

#include "supervisor/front/cli/options.h"

// The commands that look at other supervisors. Each returns the exit status.
namespace bulkhead {

int ps(const PsCommand& command);
int kill(const KillCommand& command);

/** Becomes the program `bulkhead-top`, so that no other command loads its libraries. Without a terminal it is `ps`. */
int top(const TopCommand& command);

}  // namespace bulkhead

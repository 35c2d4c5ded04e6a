#pragma once

#include "ipc/base/system.h"

// How long the supervisor has been suspended. SIGSTOP gives no warning, so a suspension is taken to have
// begun at the last moment at which the process was known to run.
namespace bulkhead::suspension {

/** Installs the handler of SIGCONT. */
void watch();
void noteRunning();
Duration total();

}  // namespace bulkhead::suspension

#pragma once

#include "worker/context_process.h"

namespace bulkhead {

/** The job of a tab or a worker: runs its script and then its event loop, and exits. */
[[noreturn]] void runScript(ContextProcess& process, JobAnswer answer, std::vector<kj::AutoCloseFd> channel = {});

}  // namespace bulkhead

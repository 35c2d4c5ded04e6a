#pragma once

#include <napi.h>

#include "clients/cpp/core/core.h"

namespace bulkhead::addon {

/**
 * Passes a sandbox's host calls and logs to a `HostCallbacks` of src/host.ts. It holds that weakly, so that a sandbox
 * can be collected even if its own host functions refer to it.
 */
std::shared_ptr<core::Host> createHost(Napi::Object host);

/** Adds the functions that answer host calls. */
void exportAnswers(Napi::Object exports);

}  // namespace bulkhead::addon

#pragma once

#include <napi.h>

#include "clients/node/addon/loop.h"

namespace bulkhead::addon {

/**
 * Passes a sandbox's host calls and logs to a `Host` of src/host.ts. It holds that weakly, so that a sandbox
 * can be collected even if its own host functions refer to it.
 */
std::shared_ptr<core::Host> createHost(Napi::Object host, const std::shared_ptr<Loop>& loop);

/** Adds the functions that answer host calls. */
void exportAnswers(Napi::Object exports);

}  // namespace bulkhead::addon

#pragma once

#include "bulkhead/options.h"
#include "clients/cpp/core/core.h"
#include "ipc/clone/fault.h"

namespace bulkhead::inline client {

/** The user's functions become the core's `Host`. These throw std::invalid_argument. */
core::SandboxOptions toCore(SandboxOptions options);
core::TemplateOptions toCore(TemplateOptions options);

/** What a script sees, or the host is told, of a value that cannot cross. */
std::string errorNameOf(const clone::CloneFault& error);

}  // namespace bulkhead::inline client

#pragma once

#include "bulkhead/options.h"
#include "clients/cpp/api/linker.h"

namespace bulkhead::inline client {

/** The user's functions become the core's `Host`. These throw std::invalid_argument. */
core::SandboxOptions toCore(SandboxOptions options, std::shared_ptr<Linker> linker);
core::TemplateOptions toCore(TemplateOptions options);
/** It views `source` and `options`. */
core::ExecOptions toCore(std::string_view source, const ExecOptions& options);

}  // namespace bulkhead::inline client

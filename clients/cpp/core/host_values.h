#pragma once

#include "clients/cpp/core/core.h"

// The values in frames that the library makes itself. See ipc/embedding/frame.capnp.
namespace bulkhead::core {

std::vector<uint8_t> encodeConfiguration(const SandboxOptions& options);
std::vector<uint8_t> encodeModule(std::optional<std::string_view> source);

}  // namespace bulkhead::core

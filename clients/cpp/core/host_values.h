#pragma once

#include "clients/cpp/core/core.h"

// The values in frames that the library makes and reads itself. See ipc/embedding/frame.h.
namespace bulkhead::core {

std::vector<uint8_t> encodeConfiguration(const SandboxOptions& options, double hostCalls);
std::vector<uint8_t> encodeModule(std::optional<std::string_view> source);
std::vector<uint8_t> encodeResponse(const FetchResponse& response);

/** Nothing if it is not what a `kFetchCall` holds. */
std::optional<FetchRequest> decodeRequest(Bytes clone, size_t maxBytes);

}  // namespace bulkhead::core

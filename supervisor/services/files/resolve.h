#pragma once

#include "supervisor/services/files/scope.h"
#include "supervisor/services/files/walk.h"

// From a script's path to one that is granted, and has no link or `..` in it. Throws Error.
namespace bulkhead::files {

/** To know whether a file exists and how large it is, either grant will do. */
enum class Need : uint8_t { kRead, kWrite, kBoth, kEither };

bool isGranted(const Permissions& permissions, const std::string& real, Need need);

/**
 * Links are read only where something is granted. Elsewhere a path is taken at its word, so neither
 * the result nor a refusal depends on any file outside the grants.
 */
std::string resolve(const Scope& scope, const std::string& path, Need need, LastLink last = LastLink::kFollow);

/** What `resolve` gives if no link is on the way. Unset if it is not granted, or not that simple. */
std::optional<std::string> resolveByName(const Scope& scope, const std::string& path, Need need);

}  // namespace bulkhead::files

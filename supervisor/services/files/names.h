#pragma once

#include "supervisor/services/files/operation.h"

// The operations that make, move and remove names. All of them throw Error.
namespace bulkhead::files {

/** False if it was there already, and that will do. */
bool makeFolder(Scope& scope, const Request& request);
/** `flags` are those of unlinkat. */
void removeName(Scope& scope, const std::string& path, int flags);
void removeTree(Scope& scope, const std::string& path);
void moveName(Scope& scope, const std::string& from, const std::string& to);
void makeHardLink(Scope& scope, const std::string& existing, const std::string& path);
void makeSymbolicLink(Scope& scope, const std::string& target, const std::string& path);

}  // namespace bulkhead::files

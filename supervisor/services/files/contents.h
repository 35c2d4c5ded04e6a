#pragma once

#include "supervisor/services/files/operation.h"

// Opening files, and what is done with open ones. All of it throws Error.
namespace bulkhead::files {

OperationResult openFile(Scope& scope, const std::string& path, int flags, mode_t mode);
OperationResult openStdin(Scope& scope);
OperationResult readFile(Scope& scope, const Request& request);
OperationResult writeFile(Scope& scope, const Request& request);
OperationResult readFolder(Scope& scope, const Request& request);
void copyFile(Scope& scope, const Request& request);

std::string readSome(const OpenFile& file, int64_t position, size_t length);
int64_t writeSome(Scope& scope, const OpenFile& file, int64_t position, std::string_view data);
std::string listSome(int folder);
void resize(Scope& scope, const OpenFile& file, int64_t length);

/** With flags of its own, since the user's other programs may share those of stdin. Null on failure. */
kj::AutoCloseFd reopenPipe(const OpenFile& pipe);

/** Sets `scope.localDevice` if `fd` is on a local file system, and says whether it is. */
bool noteDevice(Scope& scope, int fd, dev_t device);

}  // namespace bulkhead::files

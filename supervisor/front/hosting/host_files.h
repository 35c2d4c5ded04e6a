#pragma once

#include "ipc/embedding/host.capnp.h"
#include "supervisor/front/hosting/client_socket.h"
#include "supervisor/services/files/memory_folder.h"

// A host's own use of a sandbox's files. Contents travel in memfds, and a failure's reason is its whole message.
namespace bulkhead {

/** Throws Violation unless it is a memfd. Reading any other file could block. */
size_t sizeOfMemory(int fd);

/** From the file list with which the memfd begins. */
ipc::Result<> fill(files::MemoryFolder& folder, int list, size_t bytes);

/** The file list of all that it has, or nothing if there is no memfd to be had. */
ClientSocket::Descriptors packFiles(const files::MemoryFolder& folder);

/** `folder` is null for a sandbox that has none. */
ipc::Result<ClientSocket::Descriptors> serveHost(files::MemoryFolder* folder, wire::Request::File::Reader request,
                                                 const ClientSocket::Descriptors& descriptors);

}  // namespace bulkhead

#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <vector>

#include "ipc/base/bytes.h"

// sendmsg and recvmsg with descriptors. Both return what the system call does, and set errno.
namespace bulkhead::ipc {

constexpr size_t kMaxDescriptors = 2;

ssize_t sendWithDescriptors(int socket, Bytes bytes, std::span<const int> descriptors, int flags);
ssize_t receiveWithDescriptors(int socket, MutableBytes into, std::vector<kj::AutoCloseFd>& descriptors, int flags);

/**
 * Whether a send that failed with `error` is worth trying again in a while: the user has too many
 * descriptors in flight, or the kernel is short of memory. Nothing tells when that ends.
 */
bool isPassingShortage(int error);

}  // namespace bulkhead::ipc

#pragma once

#include <capnp/blob.h>

#include <string>

#include "ipc/base/bytes.h"

// The sizes that both sides of supervisor.capnp agree on. A context that passes one is in violation.
namespace bulkhead::ipc {

using PortId = uint64_t;
using MemoryId = uint64_t;

/** A larger clone travels in shared memory. */
constexpr size_t kMaxInlineClone = 1 * kMiB;
/** Ports, and also buffers, in one message. */
constexpr size_t kMaxAttachments = 16384;
/** Ports, and also pieces of memory, in one `release`. */
constexpr size_t kMaxReleases = 256;
constexpr size_t kMaxCallBytes = kMaxInlineClone + (32 * kMaxAttachments);
constexpr size_t kMaxReplyBytes = 1024 * kMiB;
/** Calls without an answer, apart from one `read` for each port and one `park` for each waiter. */
constexpr size_t kMaxCallsInFlight = 128;
/** Paths, URLs and names. */
constexpr size_t kMaxNameBytes = 16 * kKiB;
constexpr size_t kMaxPathsInRead = 32;
/** Entries in one list of a worker's `permissions`, and bytes in all of them. */
constexpr size_t kMaxGrants = 256;
constexpr size_t kMaxGrantBytes = 64 * kKiB;
/** Open sockets and files in a tab. Past these, a context is only refused. */
constexpr size_t kMaxSockets = 4096;
constexpr size_t kMaxOpenFiles = 4096;
/** Calls to `Files.begin` without an answer. */
constexpr size_t kMaxFileCalls = 16;
/** The same for `Network.lookUp`. */
constexpr size_t kMaxLookups = 16;
/** The data of one read or write, and of a file that is read in one call. */
constexpr size_t kMaxFileChunk = 256 * kKiB;
constexpr size_t kMaxWholeFile = 64 * kKiB;
constexpr size_t kMaxMemoryBytes = size_t{1} << 36;

inline std::string toString(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
inline capnp::Text::Reader toWire(const std::string& text) { return {text.c_str(), text.size()}; }
inline capnp::Data::Reader toWire(Bytes bytes) { return {bytes.data(), bytes.size()}; }

/** Without a hint Cap'n Proto zeroes 8 kB for each message. */
inline capnp::MessageSize sizeHint(size_t bytes = 0) { return {.wordCount = (bytes / 8) + 16, .capCount = 0}; }

}  // namespace bulkhead::ipc

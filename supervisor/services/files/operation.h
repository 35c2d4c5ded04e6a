#pragma once

#include <kj/io.h>
#include <sys/stat.h>

#include "ipc/files/request.h"
#include "supervisor/services/files/scope.h"

// The operations of files.capnp, with no knowledge of the loop or the connection.
namespace bulkhead::files {

using Operation = wire::FileOperation;

struct OpenInMemory;

struct OpenFile {
  kj::AutoCloseFd fd;
  /** Otherwise reading or writing may have to wait for a peer, as with a FIFO. */
  bool isOnDisk = false;
  wire::Lendable lendable = wire::Lendable::NO;
  /** Those of F_GETFL. */
  int flags = 0;
  /** `--allow-write` covers it. A terminal as stdin is open for writing without that. */
  bool mayChange = false;
  /** Set in place of `fd` for a file of a `MemoryFolder`. Only the supervisor's own thread may hold such a one. */
  std::shared_ptr<OpenInMemory> inMemory{};
};

struct Request {
  Operation operation;
  std::shared_ptr<const OpenFile> file;
  std::string path;
  std::string other;
  int flags;
  mode_t mode;
  int64_t position;
  int64_t length;
  std::string data;
  double accessed;
  double modified;
};

struct OperationResult {
  int64_t number = 0;
  std::string data{};
  std::shared_ptr<const OpenFile> file{};

  /** `id` is the file's, if there is one. */
  ipc::FileReply toReply(uint32_t id) const {
    return {
        .number = number, .data = asBytes(data), .file = id, .lendable = file ? file->lendable : wire::Lendable::NO};
  }
};

/** The data of the answer to `stat`. */
std::string describe(const struct statx& status);

/** Without its file. Throws Violation. */
Request checkedCopyOf(const ipc::FileRequest& request);

inline bool mayOpen(Operation operation) { return operation <= Operation::READ_FOLDER; }

/** Nothing was done, and the request is to be tried again once its file is ready. */
inline bool mustWaitForPeer(const Request& request, const ipc::Result<OperationResult>& result) {
  return !result && result.error().code == EAGAIN && request.file && !request.file->isOnDisk;
}

/** May wait for a disk, but never for a peer: that fails with EAGAIN. */
ipc::Result<OperationResult> perform(Scope& scope, Request& request);

/** The same if the kernel's caches have the answer, so that it cannot wait at all. */
std::optional<ipc::Result<OperationResult>> performCached(const Scope& scope, const Request& request);

}  // namespace bulkhead::files

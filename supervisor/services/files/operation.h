#pragma once

#include <kj/io.h>
#include <sys/stat.h>

#include "ipc/context/failure.h"
#include "ipc/files/files.capnp.h"
#include "supervisor/services/files/scope.h"

// The operations of files.capnp, with no knowledge of the loop or the connection.
namespace bulkhead::files {

using Operation = wire::FileOperation;

struct OpenInMemory;

struct OpenFile {
  kj::AutoCloseFd fd;
  /** Otherwise reading or writing may have to wait for a peer, as with a FIFO. */
  bool isOnDisk = false;
  /** Regular, local and open only for reading: its descriptor gives nothing more. */
  bool isLendable = false;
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
};

/** The data of the answer to `stat`. */
std::string describe(const struct statx& status);

/** May wait for a disk, but never for a peer: that fails with EAGAIN. */
ipc::Result<OperationResult> perform(Scope& scope, Request& request);

/** The same if the kernel's caches have the answer, so that it cannot wait at all. */
std::optional<ipc::Result<OperationResult>> performCached(const Scope& scope, const Request& request);

}  // namespace bulkhead::files

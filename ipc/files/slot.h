#pragma once

#include <climits>
#include <optional>

#include "ipc/base/architecture.h"
#include "ipc/base/mapping.h"
#include "ipc/base/spin_policy.h"
#include "ipc/context/protocol.h"
#include "ipc/files/request.h"

namespace bulkhead::ipc {

/**
 * Shared memory for one file request and its reply, between a context and one of the supervisor's threads. While both
 * have a core, a call through it takes no system call but the file's own. The context waits until its request is done,
 * just as with RPC, so errors, order and the quota are the same. What the slot does not serve goes by RPC.
 */
class FileSlot {
 public:
  static constexpr size_t kBytes = kPageBytes + (2 * size_t{PATH_MAX}) + kMaxFileChunk;

  /** Throws std::system_error. */
  explicit FileSlot(int memory) : mapping_(Mapping::shared(memory, kBytes)) {}

  // For the context.

  bool isOpen() const;
  /** Empty if nothing was done. The reply's data lasts until the next request. */
  std::optional<FileReply> ask(const FileRequest& request);

  // For the supervisor, which trusts nothing in the memory.

  void open();
  /** Empty if none has come for a while. The context can still change its paths and data. */
  std::optional<FileRequest> awaitRequest();
  void answer(const FileReply& reply);
  void decline();
  /** Declines a request that has come meanwhile. */
  void close();

 private:
  enum class State : uint32_t;
  struct Memory;

  Memory& memory() const;
  void passTo(State state);

  Mapping mapping_;
  SpinPolicy spinPolicy_;
};

}  // namespace bulkhead::ipc

#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <atomic>
#include <functional>
#include <memory>

#include "supervisor/services/files/write_quota.h"
#include "supervisor/services/grants/permissions.h"

namespace bulkhead::files {

/** Opens a tab's standard input, on any thread. Throws std::system_error. Without it, the input is empty. */
using Stdin = std::function<kj::AutoCloseFd()>;

/** A regular file again, with a position of its own. Throws std::system_error. */
kj::AutoCloseFd reopen(int fd, off_t position);

/** What one context's file operations go by. The pool's threads share it. */
struct Scope {
  const std::shared_ptr<const Permissions> permissions;
  const std::string cwd;
  const Stdin input;
  const std::shared_ptr<WriteQuota> quota;
  /** The last file system that was found to have no server or daemon to wait for. */
  std::atomic<dev_t> localDevice{};
  /** The context is gone, so a long operation can stop. */
  std::atomic<bool> ended{};
};

}  // namespace bulkhead::files

#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>

#include "supervisor/files/write_quota.h"
#include "supervisor/grants/permissions.h"

namespace bulkhead::files {

/** A tab's standard input. */
struct Stdin {
  /** None for an empty one. It stays open for as long as `owner` lives, or else the program. */
  std::optional<int> fd{};
  /** It is a regular file that each tab reads from the start. */
  bool shared = false;
  std::shared_ptr<const void> owner{};
};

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

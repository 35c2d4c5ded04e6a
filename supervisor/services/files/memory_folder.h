#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "supervisor/base/account.h"
#include "supervisor/services/files/operation.h"

namespace bulkhead::files {

struct MemoryNode;
struct MemoryRoom;

/**
 * A tab's private folder, which exists only in the supervisor's memory. It has files and folders, and no links of
 * either kind, so no path can lead out of it. It is for the supervisor's own thread.
 */
class MemoryFolder {
 public:
  /** Where its tab sees it. Relative paths start here. */
  static constexpr std::string_view kPath = "/sandbox";

  static bool covers(const std::string& absolutePath);

  /** What would take it past `mostBytes` by itself fails with ENOSPC. */
  explicit MemoryFolder(std::optional<int64_t> mostBytes);
  ~MemoryFolder();

  /** For what it holds, now and later. */
  void chargeTo(std::shared_ptr<Account> account);

  /** For a script. */
  ipc::Result<OperationResult> perform(const Request& request);

  // For its host, and for imports.
  ipc::Result<> readPieces(const std::string& path, const std::function<void(std::string_view)>& add) const;
  ipc::Result<std::string> read(const std::string& path, size_t mostBytes) const;
  /** Makes the folders on the way. If it fails, a file that was there stays as it was. */
  ipc::Result<> write(const std::string& path, std::string_view contents);
  /** Each file at or below `path`, by its name from `kPath`. */
  ipc::Result<> list(const std::string& path, const std::function<void(const std::string&, size_t bytes)>& visit) const;
  /** With all that is below it. */
  ipc::Result<> remove(const std::string& path);

 private:
  using Node = std::shared_ptr<MemoryNode>;

  /** A name in a folder. */
  struct Place {
    /** Null for the root. */
    Node folder;
    std::string name;
    /** Null if nothing has that name. */
    Node node;
    size_t depth = 0;
    /** Of its path from the root. */
    size_t length = 0;
  };

  // These throw Error.
  Place find(const std::string& path) const;
  Node existing(const std::string& path) const;
  Node create(const Place& place, mode_t mode);
  OperationResult dispatch(const Request& request);
  OperationResult open(const std::string& path, int flags, mode_t mode);
  bool makeFolder(const Request& request);
  void unlink(const std::string& path, Operation how);
  void rename(const std::string& from, const std::string& to);
  void copy(const Request& request);

  std::shared_ptr<MemoryRoom> room_;
  Node root_;
};

}  // namespace bulkhead::files

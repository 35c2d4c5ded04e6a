#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ipc/files/locks.h"
#include "supervisor/base/account.h"

// The files and folders of a `MemoryFolder`. What finds no room throws Error.
namespace bulkhead::files {

/** What they take together. A file that was removed counts for as long as it is open. */
struct MemoryRoom {
  void require(int64_t more) const;
  void add(int64_t bytes);

  std::optional<int64_t> most;
  int64_t used = 0;
  uint64_t lastInode = 0;
  /** None until its tab has started. */
  std::optional<Charge> charge{};
};

struct OpenInMemory;

struct MemoryNode {
  struct Lock {
    std::weak_ptr<OpenInMemory> holder;
    ipc::LockPlace place;
    bool isExclusive;
  };

  /** For its name, and the structures around it. */
  static constexpr int64_t kOwnBytes = 768;

  MemoryNode(std::shared_ptr<MemoryRoom> room, mode_t mode);
  ~MemoryNode();
  MemoryNode(const MemoryNode&) = delete;
  MemoryNode& operator=(const MemoryNode&) = delete;

  bool isFolder() const { return S_ISDIR(mode); }
  int64_t size() const { return size_; }
  struct statx status() const;
  void touch();

  void read(int64_t position, int64_t length, const std::function<void(std::string_view)>& add) const;
  void write(int64_t position, std::string_view data);
  /** A hole counts in full, since whoever reads the file gets it so. */
  void resize(int64_t size);
  /** They share their pages until either is written. */
  void copyFrom(const MemoryNode& other);

  mode_t mode;
  statx_timestamp accessed{};
  statx_timestamp modified{};
  std::map<std::string, std::shared_ptr<MemoryNode>> entries;
  std::vector<Lock> locks;

 private:
  std::string& ownPage(size_t index);

  std::shared_ptr<MemoryRoom> room_;
  uint64_t inode_;
  statx_timestamp born_{};
  int64_t size_ = 0;
  /** So that no write moves much. What a page lacks, or one that is null, is zeros. */
  std::vector<std::shared_ptr<std::string>> pages_;
};

struct OpenInMemory {
  std::shared_ptr<MemoryNode> node;
  int flags;
  int64_t position = 0;
  /** Of a folder: the last name that has been listed. */
  std::string listed{};
};

}  // namespace bulkhead::files

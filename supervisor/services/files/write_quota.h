#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace bulkhead::files {

/** One tab's `--max-write`. Any thread may use it. Past the limit, taking throws Error and takes nothing. */
class WriteQuota {
 public:
  explicit WriteQuota(std::optional<int64_t> limit) : limit_(limit) {}

  void takeBytes(int64_t bytes);
  void giveBytesBack(int64_t bytes) { bytes_ -= bytes; }

  /** For a new file, folder or link, which takes room on a disk even if it is empty. */
  void takeEntry();
  void giveEntryBack() { entries_--; }

 private:
  const std::optional<int64_t> limit_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int64_t> entries_ = 0;
};

}  // namespace bulkhead::files

#include "supervisor/services/files/write_quota.h"

#include <fmt/format.h>

#include "supervisor/base/limits.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

/** Entries are counted beside the bytes, so that a tab can write exactly as many of those as it was told. */
constexpr int64_t kFreeEntries = 64;
constexpr int64_t kBytesForEachEntry = 4096;

bool tryAdd(std::atomic<int64_t>& sum, int64_t amount, int64_t limit) {
  for (int64_t seen = sum; amount <= limit - seen;) {
    if (sum.compare_exchange_weak(seen, seen + amount)) return true;
  }
  return false;
}

}  // namespace

void WriteQuota::takeBytes(int64_t bytes) {
  if (!limit_ || tryAdd(bytes_, bytes, *limit_)) return;
  throw Error(EDQUOT,
              fmt::format("the tab may write {} to files; --max-write changes this limit", formatSize(*limit_)));
}

void WriteQuota::takeEntry() {
  if (!limit_) return;
  const int64_t most = kFreeEntries + (*limit_ / kBytesForEachEntry);
  if (tryAdd(entries_, 1, most)) return;
  throw Error(EDQUOT, fmt::format("the tab may create {} files and folders; --max-write changes this limit", most));
}

}  // namespace bulkhead::files

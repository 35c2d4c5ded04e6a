#include "supervisor/imports/batch.h"

#include "ipc/bytes.h"

namespace bulkhead {
namespace {

/** A reply to `readCode` takes no further file once it is this large. */
constexpr size_t kEnoughCode = 1 * kMiB;

/** Stops early, too, at the first path for which `read` has no answer. */
template <typename Read>
std::vector<Code> readSome(const Permissions& permissions, const std::vector<std::string>& paths, Read read) {
  std::vector<Code> files;
  PackageFormats formats;
  for (size_t bytes = 0; files.size() < paths.size() && bytes < kEnoughCode;) {
    std::optional<Code> code = read(permissions, paths[files.size()], formats);
    if (!code) break;
    if (*code) bytes += (*code)->source.size();
    files.push_back(std::move(*code));
  }
  return files;
}

}  // namespace

kj::Promise<std::vector<Code>> readSomeCode(ThreadPool::Queue& disk, std::shared_ptr<const Permissions> permissions,
                                            std::vector<std::string> paths) {
  auto cached = readSome(*permissions, paths, readCachedCode);
  if (!cached.empty()) return cached;
  return disk.run([permissions, paths = std::move(paths)] { return readSome(*permissions, paths, readCode); });
}

}  // namespace bulkhead

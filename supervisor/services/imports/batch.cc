#include "supervisor/services/imports/batch.h"

#include "ipc/base/bytes.h"
#include "ipc/base/system.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** A reply to `readCode` takes no further file once it is this large. */
constexpr size_t kEnoughCode = 1 * kMiB;
/** Nor once it has kept the loop from others for this long. */
constexpr auto kEnoughOfTheLoop = 500us;

/** After a NUL, `asked` may have an ending to add if the name before it is no file that may be read. */
template <typename Read>
std::optional<Code> readEither(const std::string& asked, PackageFormats& formats, Read read) {
  const size_t end = asked.find('\0');
  std::string path = asked.substr(0, end);
  std::optional<Code> code = read(path, formats);
  if (end == std::string::npos || !code || *code || code->error().kind == Fault::UNREADABLE) return code;
  return read(path.append(asked, end + 1), formats);
}

/** Stops early, too, at the first path for which `read` has no answer. */
template <typename Read>
std::vector<Code> readSome(const std::vector<std::string>& paths, Read read) {
  std::vector<Code> files;
  PackageFormats formats;
  for (size_t bytes = 0; files.size() < paths.size() && bytes < kEnoughCode;) {
    std::optional<Code> code = readEither(paths[files.size()], formats, read);
    if (!code) break;
    if (*code) bytes += (*code)->source.size();
    files.push_back(std::move(*code));
  }
  return files;
}

}  // namespace

kj::Promise<std::vector<Code>> readSomeCode(ThreadPool::Queue& disk, std::shared_ptr<const Permissions> permissions,
                                            std::vector<std::string> paths, const Mounts& mounts) {
  const auto deadline = Clock::now() + kEnoughOfTheLoop;
  auto cached = readSome(paths, [&](const std::string& path, PackageFormats& formats) -> std::optional<Code> {
    if (mounts.isInFolder(path)) return readCodeInMemory(*mounts.folder, path);
    if (Clock::now() >= deadline) return std::nullopt;
    return mounts.isInPackages(path) ? mounts.packages->readCachedCode(path, formats)
                                     : readCachedCode(*permissions, path, formats);
  });
  if (!cached.empty()) return cached;

  std::stop_source unwanted;
  auto files = disk.run([permissions, packages = mounts.packages, hasFolder = mounts.folder != nullptr,
                         paths = std::move(paths), stop = unwanted.get_token()] {
    return readSome(paths, [&](const std::string& path, PackageFormats& formats) -> std::optional<Code> {
      // The folder is the loop's alone.
      if (stop.stop_requested() || (hasFolder && files::MemoryFolder::covers(path))) return std::nullopt;
      if (packages && Packages::covers(path)) return packages->readCode(path, formats, stop);
      return readCode(*permissions, path, formats, stop);
    });
  });
  return files.attach(kj::defer([unwanted]() mutable { unwanted.request_stop(); }));
}

}  // namespace bulkhead

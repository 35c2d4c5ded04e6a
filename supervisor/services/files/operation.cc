#include "supervisor/services/files/operation.h"

#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <cmath>
#include <utility>

#include "ipc/context/protocol.h"
#include "supervisor/base/violation.h"
#include "supervisor/services/files/contents.h"
#include "supervisor/services/files/locks.h"
#include "supervisor/services/files/names.h"
#include "supervisor/services/files/resolve.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

constexpr unsigned kStatusFields = STATX_BASIC_STATS | STATX_BTIME;
/** Sums of such offsets cannot overflow. */
constexpr int64_t kLargestOffset = int64_t{1} << 53;

dev_t deviceOf(const struct statx& status) { return makedev(status.stx_dev_major, status.stx_dev_minor); }

const OpenFile& fileOf(const Request& request) {
  if (!request.file) throw Error(EBADF);
  return *request.file;
}

/** The request's open file, or else an O_PATH descriptor of its path. */
std::shared_ptr<const OpenFile> subjectOf(const Scope& scope, const Request& request, Need need) {
  if (request.file) {
    if (need != Need::kWrite || request.file->mayChange) return request.file;
    throw Error(EACCES, "it is outside what --allow-write grants");
  }
  const int flags = O_PATH | (request.flags & O_NOFOLLOW) | (request.path.ends_with('/') ? O_DIRECTORY : 0);
  const LastLink last = (flags & (O_NOFOLLOW | O_DIRECTORY)) == O_NOFOLLOW ? LastLink::kKeep : LastLink::kFollow;
  return std::make_shared<OpenFile>(mustOpen(resolve(scope, request.path, need, last), flags));
}

OperationResult readStatus(Scope& scope, const Request& request) {
  const auto subject = subjectOf(scope, request, Need::kEither);
  struct statx status{};
  must(statx(subject->fd, "", AT_EMPTY_PATH, kStatusFields, &status));
  noteDevice(scope, subject->fd, deviceOf(status));
  return {.data = describe(status)};
}

void checkAccess(Scope& scope, const Request& request) {
  const int mode = static_cast<int>(request.mode) & (R_OK | W_OK | X_OK);
  const Need withoutRead = (mode & W_OK) != 0 ? Need::kWrite : Need::kEither;
  const Need withRead = (mode & W_OK) != 0 ? Need::kBoth : Need::kRead;
  const auto subject = subjectOf(scope, request, (mode & R_OK) != 0 ? withRead : withoutRead);
  noteDevice(scope, subject->fd, statusOf(subject->fd).st_dev);
  must(access(pathOf(subject->fd).c_str(), mode));
}

timespec toTimespec(double seconds) {
  if (std::isnan(seconds) || std::abs(seconds) > 1e15) throw Error(EINVAL);
  // A double has no more than microseconds for today's dates.
  const double whole = std::floor(seconds);
  return {.tv_sec = static_cast<time_t>(whole),
          .tv_nsec = 1000 * std::min(std::lround((seconds - whole) * 1e6), 999'999L)};
}

void setTimes(Scope& scope, const Request& request) {
  const std::array times{toTimespec(request.accessed), toTimespec(request.modified)};
  must(utimensat(AT_FDCWD, pathOf(subjectOf(scope, request, Need::kWrite)->fd).c_str(), times.data(), 0));
}

OperationResult readPath(Scope& scope, const Request& request, LastLink last) {
  std::string real = resolve(scope, request.path, Need::kEither, last);
  const auto found = mustOpen(real, O_PATH | O_NOFOLLOW);
  if (last == LastLink::kFollow) return {.data = std::move(real)};
  std::string target = targetOf(found);
  if (target.empty()) throw Error(EINVAL);
  return {.data = std::move(target)};
}

OperationResult dispatch(Scope& scope, Request& request) {
  switch (request.operation) {
    case Operation::OPEN:
      return openFile(scope, request.path, request.flags, request.mode);
    case Operation::OPEN_STDIN:
      return openStdin(scope);
    case Operation::READ_FILE:
      return readFile(scope, request);
    case Operation::WRITE_FILE:
      return writeFile(scope, request);
    case Operation::READ_FOLDER:
      return readFolder(scope, request);
    case Operation::READ:
      return {.data = readSome(fileOf(request), request.position, request.length)};
    case Operation::WRITE:
      return {.number = writeSome(scope, fileOf(request), request.position, request.data)};
    case Operation::LIST:
      return {.data = listSome(fileOf(request).fd)};
    case Operation::STAT:
      return readStatus(scope, request);
    case Operation::REALPATH:
      return readPath(scope, request, LastLink::kFollow);
    case Operation::READLINK:
      return readPath(scope, request, LastLink::kKeep);
    case Operation::MKDIR:
      return {.number = makeFolder(scope, request) ? 1 : 0};
    case Operation::CLOSE:
      request.file.reset();
      break;
    case Operation::SYNC:
      must(fsync(fileOf(request).fd));
      break;
    case Operation::LOCK:
      lockOnDisk(fileOf(request), request);
      break;
    case Operation::TRUNCATE:
      resize(scope, *(request.file ? request.file : openFile(scope, request.path, O_WRONLY, 0).file), request.length);
      break;
    case Operation::CHMOD:
      must(chmod(pathOf(subjectOf(scope, request, Need::kWrite)->fd).c_str(), request.mode & ACCESSPERMS));
      break;
    case Operation::UTIMES:
      setTimes(scope, request);
      break;
    case Operation::ACCESS:
      checkAccess(scope, request);
      break;
    case Operation::RMDIR:
      removeName(scope, request.path, AT_REMOVEDIR);
      break;
    case Operation::UNLINK:
      removeName(scope, request.path, 0);
      break;
    case Operation::REMOVE_TREE:
      removeTree(scope, request.path);
      break;
    case Operation::RENAME:
      moveName(scope, request.path, request.other);
      break;
    case Operation::COPY:
      copyFile(scope, request);
      break;
    case Operation::LINK:
      makeHardLink(scope, request.path, request.other);
      break;
    case Operation::SYMLINK:
      makeSymbolicLink(scope, request.path, request.other);
      break;
  }
  return {};
}

std::optional<ipc::Result<OperationResult>> readCached(const Request& request, const std::string& real,
                                                       bool mayChange) {
  auto fd = openWithoutLinks(real, O_RDONLY, 0, RESOLVE_CACHED);
  struct stat status{};
  // Another file may have taken the name.
  if (fd == nullptr || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const size_t size = status.st_size;
  if (request.operation == Operation::OPEN || size > ipc::kMaxWholeFile) {
    return OperationResult{
        .number = status.st_size,
        .file = std::make_shared<OpenFile>(kj::mv(fd), true, wire::Lendable::FILE, O_RDONLY, mayChange)};
  }
  std::string data(size, '\0');
  const iovec into{.iov_base = data.data(), .iov_len = size};
  if (preadv2(fd, &into, 1, 0, RWF_NOWAIT) != status.st_size) return std::nullopt;
  return OperationResult{.data = std::move(data)};
}

bool onlyLooks(const Request& request) {
  return request.operation == Operation::STAT || (request.operation == Operation::ACCESS && request.mode == F_OK);
}

/** The last close of a file that was removed frees all its blocks. */
bool closesAtOnce(const OpenFile& file) {
  struct stat status{};
  return file.lendable == wire::Lendable::FILE && fstat(file.fd, &status) == 0 &&
         std::cmp_less_equal(status.st_size, 1 * kMiB);
}

}  // namespace

/** In the order of `toStats` in stats.ts. */
std::string describe(const struct statx& status) {
  const auto numbers = [](auto... values) { return std::array{static_cast<double>(values)...}; };
  const auto fields = numbers(deviceOf(status), status.stx_mode, status.stx_nlink, status.stx_uid, status.stx_gid,
                              makedev(status.stx_rdev_major, status.stx_rdev_minor), status.stx_blksize, status.stx_ino,
                              status.stx_size, status.stx_blocks, status.stx_atime.tv_sec, status.stx_atime.tv_nsec,
                              status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec, status.stx_ctime.tv_sec,
                              status.stx_ctime.tv_nsec, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
  return std::string(asText(bytesOf(fields)));
}

Request checkedCopyOf(const ipc::FileRequest& request) {
  const int64_t longest = request.operation == Operation::READ ? int64_t{ipc::kMaxFileChunk} : kLargestOffset;
  require(request.operation <= Operation::LOCK, "it named an unknown file operation");
  require(request.length >= 0 && request.length <= longest && request.position <= kLargestOffset &&
              request.data.size() <= ipc::kMaxFileChunk,
          "it asked for too much of a file at once");
  require(std::max(request.path.size(), request.other.size()) <= ipc::kMaxNameBytes, "it sent a name that is too long");
  return {.operation = request.operation,
          .file = nullptr,
          .path = std::string(request.path),
          .other = std::string(request.other),
          .flags = request.flags,
          .mode = request.mode,
          .position = std::max<int64_t>(request.position, -1),
          .length = request.length,
          .data = std::string(asText(request.data)),
          .accessed = request.accessed,
          .modified = request.modified};
}

ipc::Result<OperationResult> perform(Scope& scope, Request& request) {
  // That takes fewer system calls, and no exception for a file that is missing.
  if (auto known = onlyLooks(request) ? performCached(scope, request) : std::nullopt) return std::move(*known);
  try {
    return dispatch(scope, request);
  } catch (const Error& error) {
    return std::unexpected(error.failure);
  }
}

std::optional<ipc::Result<OperationResult>> performCached(const Scope& scope, const Request& request) {
  const Operation operation = request.operation;
  if (operation == Operation::CLOSE && request.file && closesAtOnce(*request.file)) return OperationResult{};
  const bool reads = (operation == Operation::OPEN || operation == Operation::READ_FILE) && request.flags == O_RDONLY;
  const bool looks = onlyLooks(request);
  if ((!reads && !looks) || request.file || request.path.ends_with('/')) return std::nullopt;
  const auto real = resolveByName(scope, request.path, reads ? Need::kRead : Need::kEither);
  if (!real) return std::nullopt;

  // Neither call asks the file system anything, as a true `open` would: that may have a server to wait for.
  auto found = openWithoutLinks(*real, O_PATH | (request.flags & O_NOFOLLOW), 0, RESOLVE_CACHED);
  if (found == nullptr && errno == ENOENT) return ipc::fail(ENOENT);
  struct statx status{};
  if (found == nullptr || statx(found, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, kStatusFields, &status) < 0 ||
      deviceOf(status) != scope.localDevice) {
    return std::nullopt;
  }
  if (looks) return OperationResult{.data = describe(status)};
  if (!S_ISREG(status.stx_mode)) return std::nullopt;
  return readCached(request, *real, scope.permissions->write.covers(*real));
}

}  // namespace bulkhead::files

#include "supervisor/services/files/contents.h"

#include <dirent.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include <algorithm>
#include <utility>

#include "ipc/base/system.h"
#include "ipc/context/protocol.h"
#include "supervisor/services/files/resolve.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

constexpr int kOpenFlags = O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_DIRECTORY | O_NOFOLLOW | O_SYNC;
constexpr int64_t kCopyStep = 8 * kMiB;

constexpr int64_t kZfsMagic = 0x2fc12fc1;
constexpr auto kLocalFileSystems =
    std::to_array<int64_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, kZfsMagic,
                            TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC});

bool isUnnamedPipe(int fd) {
  struct statfs system{};
  return fstatfs(fd, &system) == 0 && system.f_type == PIPEFS_MAGIC;
}

wire::Lendable lendableOf(Scope& scope, int fd, const struct stat& status) {
  if (S_ISREG(status.st_mode) && noteDevice(scope, fd, status.st_dev)) return wire::Lendable::FILE;
  if (S_ISFIFO(status.st_mode) && (isUnnamedPipe(fd) || noteDevice(scope, fd, status.st_dev))) {
    return wire::Lendable::PIPE;
  }
  return wire::Lendable::NO;
}

OperationResult adopt(Scope& scope, kj::AutoCloseFd fd, int flags, bool mayChange) {
  const struct stat status = statusOf(fd);
  const bool isRegular = S_ISREG(status.st_mode);
  const auto lendable = (flags & O_ACCMODE) == O_RDONLY ? lendableOf(scope, fd, status) : wire::Lendable::NO;
  return {
      .number = isRegular ? status.st_size : 0,
      .file = std::make_shared<OpenFile>(kj::mv(fd), isRegular || S_ISDIR(status.st_mode), lendable, flags, mayChange)};
}

kj::AutoCloseFd openOrCreate(Scope& scope, const std::string& real, int flags, mode_t mode) {
  if ((flags & O_CREAT) == 0) return mustOpen(real, flags);
  // Only a new file counts against the quota.
  if ((flags & O_EXCL) == 0) {
    if (auto existing = openWithoutLinks(real, flags & ~O_CREAT); existing != nullptr) return existing;
  }
  scope.quota->takeEntry();
  auto created = openWithoutLinks(real, flags, mode);
  if (created == nullptr) scope.quota->giveEntryBack();
  must(created.get());
  return created;
}

/** Stdin may block, and a FIFO would seem to end before its first writer has come. */
void requireReady(const OpenFile& file, int16_t event) {
  if (file.isOnDisk) return;
  if ((file.flags & O_ACCMODE) == (event == POLLIN ? O_WRONLY : O_RDONLY)) throw Error(EBADF);
  pollfd watch{.fd = file.fd, .events = event, .revents = 0};
  if (poll(&watch, 1, 0) <= 0) throw Error(EAGAIN);
}

/** The hole that a write would leave, which counts as written. A file's own position is within a size it has had. */
int64_t gapBefore(const OpenFile& file, int64_t position) {
  if (position <= 0 || !file.isOnDisk || (file.flags & O_APPEND) != 0) return 0;
  // Once a file's times have been asked for, Linux takes far longer over the next write to stamp it.
  struct statx status{};
  must(statx(file.fd, "", AT_EMPTY_PATH, STATX_SIZE, &status));
  return std::max<int64_t>(position - static_cast<int64_t>(status.stx_size), 0);
}

/** Takes `bytes` from the quota, and gives back what `change` does not use. That returns a count, or -1. */
template <typename Change>
int64_t withinQuota(Scope& scope, int64_t bytes, Change change) {
  scope.quota->takeBytes(bytes);
  const int64_t used = change();
  scope.quota->giveBytesBack(bytes - std::max<int64_t>(used, 0));
  return must(used);
}

}  // namespace

bool noteDevice(Scope& scope, int fd, dev_t device) {
  if (scope.localDevice == device) return true;
  struct statfs system{};
  if (fstatfs(fd, &system) < 0 || !std::ranges::contains(kLocalFileSystems, system.f_type)) return false;
  scope.localDevice = device;
  return true;
}

OperationResult openFile(Scope& scope, const std::string& path, int flags, mode_t mode) {
  flags &= kOpenFlags;
  const bool changes = (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY;
  const Need needToChange = (flags & O_ACCMODE) == O_WRONLY ? Need::kWrite : Need::kBoth;
  const bool keepsLink = (flags & O_NOFOLLOW) != 0 || ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0);
  const Need need = changes ? needToChange : Need::kRead;
  // With the slash, the kernel insists on a folder.
  const char* slash = path.ends_with('/') ? "/" : "";
  // Most paths have no link in them, and name a file that is there.
  auto real = (flags & O_EXCL) == 0 ? resolveByName(scope, path, need) : std::nullopt;
  auto fd = real ? openWithoutLinks(*real + slash, flags & ~O_CREAT) : nullptr;
  if (fd == nullptr) {
    real = resolve(scope, path, need, keepsLink ? LastLink::kKeep : LastLink::kFollow);
    fd = openOrCreate(scope, *real + slash, flags, mode);
  }
  return adopt(scope, kj::mv(fd), flags, scope.permissions->write.covers(*real));
}

kj::AutoCloseFd reopenPipe(const OpenFile& pipe) {
  return kj::AutoCloseFd(open(pathOf(pipe.fd).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

kj::AutoCloseFd reopen(int fd, off_t position) {
  kj::AutoCloseFd own(checked(open(pathOf(fd).c_str(), O_RDONLY | O_CLOEXEC), "stdin"));
  lseek(own, position, SEEK_SET);
  return own;
}

OperationResult openStdin(Scope& scope) try {
  auto fd = scope.input ? scope.input() : mustOpen("/dev/null", O_RDONLY);
  const int flags = fcntl(fd, F_GETFL);
  return adopt(scope, kj::mv(fd), flags, false);
} catch (const std::system_error& error) {
  throw Error(error.code().value());
}

OperationResult readFile(Scope& scope, const Request& request) {
  OperationResult opened = openFile(scope, request.path, request.flags, DEFFILEMODE);
  // Not every file system tells a file's true size.
  if (opened.file->lendable != wire::Lendable::FILE || std::cmp_greater(opened.number, ipc::kMaxWholeFile)) {
    return opened;
  }
  return {.data = readSome(*opened.file, 0, opened.number)};
}

OperationResult writeFile(Scope& scope, const Request& request) {
  OperationResult opened = openFile(scope, request.path, request.flags, request.mode);
  if (!opened.file->isOnDisk) return opened;
  for (std::string_view rest = request.data; !rest.empty();) {
    rest.remove_prefix(writeSome(scope, *opened.file, -1, rest));
  }
  return {};
}

OperationResult readFolder(Scope& scope, const Request& request) {
  OperationResult opened = openFile(scope, request.path, O_RDONLY | O_DIRECTORY, 0);
  opened.data = listSome(opened.file->fd);
  const std::string more = listSome(opened.file->fd);
  if (more.empty()) opened.file.reset();
  opened.data += more;
  return opened;
}

void copyFile(Scope& scope, const Request& request) {
  const auto source = openFile(scope, request.path, O_RDONLY, 0).file;
  const struct stat from = statusOf(source->fd);
  if (!S_ISREG(from.st_mode)) throw Error(S_ISDIR(from.st_mode) ? EISDIR : EINVAL);
  const auto copy = openFile(scope, request.other, O_WRONLY | O_CREAT | (request.flags & O_EXCL), from.st_mode).file;
  const struct stat to = statusOf(copy->fd);
  if (to.st_dev == from.st_dev && to.st_ino == from.st_ino) return;
  withinQuota(scope, from.st_size, [&] { return ftruncate(copy->fd, 0) < 0 ? -1 : from.st_size; });
  fchmod(copy->fd, from.st_mode & ACCESSPERMS);
  for (int64_t left = from.st_size; left > 0 && !scope.ended;) {
    const ssize_t sent = must(sendfile(copy->fd, source->fd, nullptr, std::min(left, kCopyStep)));
    left = sent == 0 ? 0 : left - sent;
  }
}

std::string readSome(const OpenFile& file, int64_t position, size_t length) {
  requireReady(file, POLLIN);
  std::string data(length, '\0');
  const iovec into{.iov_base = data.data(), .iov_len = length};
  data.resize(must(preadv2(file.fd, &into, 1, position, 0)));
  return data;
}

int64_t writeSome(Scope& scope, const OpenFile& file, int64_t position, std::string_view data) {
  if (!file.mayChange) throw Error(EBADF);
  if (data.empty()) return 0;
  requireReady(file, POLLOUT);
  const int64_t gap = gapBefore(file, position);
  const iovec from{.iov_base = const_cast<char*>(data.data()), .iov_len = data.size()};
  const auto write = [&] {
    const ssize_t written = pwritev2(file.fd, &from, 1, position, 0);
    return written < 0 ? written : gap + written;
  };
  return withinQuota(scope, gap + std::ssize(data), write) - gap;
}

std::string listSome(int folder) {
  alignas(dirent64) std::array<char, ipc::kMaxWholeFile / 2> records;
  std::string entries;
  while (entries.empty()) {
    const ssize_t size = must(syscall(SYS_getdents64, folder, records.data(), records.size()));
    if (size == 0) break;
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&records[at]);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      struct stat status{};
      // Some file systems do not say.
      if (entry->d_type == DT_UNKNOWN) fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
      entries += static_cast<char>(entry->d_type | IFTODT(status.st_mode));
      entries.append(name) += '\0';
    }
  }
  return entries;
}

void resize(Scope& scope, const OpenFile& file, int64_t length) {
  if (!file.mayChange) throw Error(EINVAL);
  const int64_t growth = std::max<int64_t>(length - statusOf(file.fd).st_size, 0);
  withinQuota(scope, growth, [&] { return ftruncate(file.fd, length) < 0 ? -1 : growth; });
}

}  // namespace bulkhead::files

#include "supervisor/services/files/system.h"

#include <climits>

namespace bulkhead::files {
namespace {

int openat2(const char* path, const open_how& how) {
  return static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how));
}

/** A seccomp filter cannot read its flags, so some refuse it altogether, as that of systemd's RestrictSUIDSGID= does.
 */
bool hasOpenat2() {
  static const bool kHasIt = [] {
    const kj::AutoCloseFd root(openat2("/", {.flags = O_PATH | O_CLOEXEC, .mode = 0, .resolve = 0}));
    return root.get() >= 0 || (errno != ENOSYS && errno != EPERM);
  }();
  return kHasIt;
}

kj::AutoCloseFd failWith(int error) {
  errno = error;
  return nullptr;
}

bool isLink(int folder, const char* name) {
  struct stat status{};
  return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 && S_ISLNK(status.st_mode);
}

/** Opens one name in a folder. Like RESOLVE_NO_SYMLINKS, it gives a link only to O_PATH with O_NOFOLLOW. */
kj::AutoCloseFd openEntry(int folder, const std::string& name, int flags, mode_t mode) {
  kj::AutoCloseFd entry(openat(folder, name.c_str(), flags | O_NOFOLLOW, mode));
  if ((flags & O_NOFOLLOW) != 0) return entry;
  const int error = errno;
  // O_DIRECTORY fails on a link before O_NOFOLLOW can.
  if (entry == nullptr) return failWith(error == ENOTDIR && isLink(folder, name.c_str()) ? ELOOP : error);
  return (flags & O_PATH) != 0 && isLink(entry, "") ? failWith(ELOOP) : kj::mv(entry);
}

/** Each folder is held open while the next name is looked up in it, so no rename can put a link on the way. */
kj::AutoCloseFd openNameByName(std::string_view path, int flags, mode_t mode) {
  if (path.size() >= PATH_MAX) return failWith(ENAMETOOLONG);
  if (path.empty()) return failWith(ENOENT);
  constexpr int kFolder = O_PATH | O_DIRECTORY | O_CLOEXEC;
  kj::AutoCloseFd folder(open(path.starts_with('/') ? "/" : ".", kFolder));
  for (size_t end = 0; folder != nullptr && (end = path.find('/')) != std::string_view::npos;) {
    if (end > 0) folder = openEntry(folder, std::string(path.substr(0, end)), kFolder, 0);
    path.remove_prefix(end + 1);
  }
  return folder != nullptr ? openEntry(folder, path.empty() ? "." : std::string(path), flags, mode) : nullptr;
}

}  // namespace

kj::AutoCloseFd openWithoutLinks(const std::string& path, int flags, mode_t mode, uint64_t resolve) {
  // Opening a FIFO must not wait for its other end.
  flags |= O_CLOEXEC | ((flags & O_PATH) != 0 ? 0 : O_NONBLOCK | O_NOCTTY);
  mode = (flags & O_CREAT) != 0 ? mode & ACCESSPERMS : 0;
  if (!hasOpenat2()) return (resolve & RESOLVE_CACHED) != 0 ? failWith(EAGAIN) : openNameByName(path, flags, mode);
  const open_how how{.flags = static_cast<uint64_t>(flags), .mode = mode, .resolve = RESOLVE_NO_SYMLINKS | resolve};
  return kj::AutoCloseFd(openat2(path.c_str(), how));
}

}  // namespace bulkhead::files

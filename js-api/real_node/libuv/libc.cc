// The C library's functions that Node.js, libuv, SQLite and c-ares call, and that the seal would answer wrongly or with
// a kill.
#include <sys/ioctl.h>

#include <cerrno>

#include "js-api/real_node/libuv/seam.h"

namespace bulkhead::js::seam {
namespace {

int refuse() {
  errno = EACCES;
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)

/** The supervisor's sockets listen already, and never block. */
BULKHEAD_REPLACES int listen(int, int) noexcept { return 0; }

BULKHEAD_REPLACES int ioctl(int, unsigned long request, ...) noexcept {
  errno = ENOTTY;
  return request == FIONBIO ? 0 : -1;
}

BULKHEAD_REPLACES char* getcwd(char* buffer, size_t size) noexcept {
  if (buffer == nullptr) return strdup(job.cwd.c_str());
  errno = ERANGE;
  return uv_cwd(buffer, &size) == 0 ? buffer : nullptr;
}

BULKHEAD_REPLACES mode_t umask(mode_t mask) noexcept { return std::exchange(job.umask, mask & ACCESSPERMS); }

BULKHEAD_REPLACES uid_t getuid() noexcept { return kNobody; }
BULKHEAD_REPLACES uid_t geteuid() noexcept { return kNobody; }
BULKHEAD_REPLACES gid_t getgid() noexcept { return kNobody; }
BULKHEAD_REPLACES gid_t getegid() noexcept { return kNobody; }
BULKHEAD_REPLACES int getgroups(int, gid_t*) noexcept { return 0; }

/** These two make a socket to ask. */
BULKHEAD_REPLACES unsigned if_nametoindex(const char*) noexcept { return 0; }
BULKHEAD_REPLACES char* if_indextoname(unsigned, char*) noexcept { return nullptr; }

BULKHEAD_REPLACES int pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*) noexcept {
  return EAGAIN;
}

BULKHEAD_REPLACES int kill(pid_t, int) noexcept { return refuse(); }
BULKHEAD_REPLACES int socket(int, int, int) noexcept { return refuse(); }
BULKHEAD_REPLACES int socketpair(int, int, int, int*) noexcept { return refuse(); }
BULKHEAD_REPLACES int mkdir(const char*, mode_t) noexcept { return refuse(); }
BULKHEAD_REPLACES int rmdir(const char*) noexcept { return refuse(); }
BULKHEAD_REPLACES int unlink(const char*) noexcept { return refuse(); }
BULKHEAD_REPLACES int remove(const char*) noexcept { return refuse(); }
BULKHEAD_REPLACES int rename(const char*, const char*) noexcept { return refuse(); }
BULKHEAD_REPLACES int symlink(const char*, const char*) noexcept { return refuse(); }
BULKHEAD_REPLACES int fchmodat(int, const char*, mode_t, int) noexcept { return refuse(); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)

}  // namespace bulkhead::js::seam

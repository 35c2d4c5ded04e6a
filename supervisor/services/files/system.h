#pragma once

#include <fcntl.h>
#include <kj/io.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/context/failure.h"

namespace bulkhead::files {

/** Why a file operation failed. It becomes the script's error. */
struct Error : std::exception {
  explicit Error(int code, std::string reason = "") : failure{.code = code, .reason = std::move(reason)} {}
  ipc::Failure failure;
};

/** Passes a system call's result on, or throws its errno as an Error. */
template <typename T>
T must(T result) {
  if (result < 0) throw Error(errno);
  return result;
}

/**
 * The only way in which a checked path is opened. With no `..` in it and no link followed, it leads
 * where it says, whatever is renamed meanwhile. Null on failure, with errno set.
 */
kj::AutoCloseFd openWithoutLinks(const std::string& path, int flags, mode_t mode = 0, uint64_t resolve = 0);

inline kj::AutoCloseFd mustOpen(const std::string& path, int flags) {
  auto fd = openWithoutLinks(path, flags);
  must(fd.get());
  return fd;
}

inline struct stat statusOf(int fd) {
  struct stat status{};
  must(fstat(fd, &status));
  return status;
}

/** For the calls that take no O_PATH descriptor, and to open a file anew. */
inline std::string pathOf(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

}  // namespace bulkhead::files

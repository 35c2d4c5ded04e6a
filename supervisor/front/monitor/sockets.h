#pragma once

#include <kj/io.h>

#include <filesystem>
#include <vector>

#include "ipc/base/bytes.h"

// How supervisors and their watchers find each other. Each supervisor has a tag of four letters, which
// names its socket and starts the IDs of its contexts. No socket here blocks.
namespace bulkhead::monitor {

/** A supervisor's socket, under a tag that no other has. */
class Listener {
 public:
  /** Throws std::runtime_error. */
  Listener();
  ~Listener();
  KJ_DISALLOW_COPY_AND_MOVE(Listener);

  int fd() const { return fd_; }

 private:
  std::filesystem::path path_;
  kj::AutoCloseFd fd_;
};

bool isTag(std::string_view text);

/** The tags of this user's supervisors. Removes the sockets of dead ones. Throws std::runtime_error. */
std::vector<std::string> findSupervisors();

/** Throws std::system_error, with EAGAIN if too many are waiting for it already. */
kj::AutoCloseFd connectToSupervisor(const std::string& tag);

/** A page of contexts with the longest names fits, and so does a socket's default buffer. */
constexpr size_t kMaxPacketBytes = 192 * kKiB;

}  // namespace bulkhead::monitor

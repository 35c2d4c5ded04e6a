#pragma once

#include <capnp/message.h>
#include <kj/io.h>

#include <filesystem>
#include <vector>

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

/** Throws std::system_error, also if the peer has left earlier packets unread and there is no room. */
void sendPacket(int socket, capnp::MessageBuilder& message);

/** Null if none has come. Throws std::system_error if the peer has gone, and kj::Exception if it is malformed. */
kj::Own<capnp::MessageReader> receivePacket(int socket);

}  // namespace bulkhead::monitor

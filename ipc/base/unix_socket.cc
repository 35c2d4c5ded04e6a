#include "ipc/base/unix_socket.h"

#include <sys/un.h>
#include <unistd.h>

#include "ipc/base/system.h"

namespace bulkhead::ipc {
namespace {

int callWithPath(decltype(connect) call, int socket, const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.native().copy(address.sun_path, sizeof address.sun_path) == sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return -1;
  }
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

kj::AutoCloseFd openUnixSocket(int type) {
  return kj::AutoCloseFd(checked(socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "socket"));
}

std::array<kj::AutoCloseFd, 2> socketPair(int type) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {kj::AutoCloseFd(ends[0]), kj::AutoCloseFd(ends[1])};
}

int bindTo(int socket, const std::filesystem::path& path) { return callWithPath(bind, socket, path); }

int connectTo(int socket, const std::filesystem::path& path) { return callWithPath(connect, socket, path); }

std::optional<pid_t> peerOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) return std::nullopt;
  return peer.pid;
}

}  // namespace bulkhead::ipc

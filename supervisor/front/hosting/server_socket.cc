#include "supervisor/front/hosting/server_socket.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/base/unix_socket.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

kj::AutoCloseFd listenOn(const fs::path& path) {
  const std::string failure = fmt::format("cannot serve on {}", path.native());
  std::error_code ignored;
  if (fs::is_socket(fs::symlink_status(path, ignored))) {
    const bool isDead =
        ipc::connectTo(ipc::openUnixSocket(SOCK_SEQPACKET | SOCK_NONBLOCK), path) != 0 && errno == ECONNREFUSED;
    if (!isDead) throw std::runtime_error(failure + ": another server is there; --socket names another path");
    unlink(path.c_str());
  } else if (fs::exists(fs::symlink_status(path, ignored))) {
    throw std::runtime_error(failure + ": a file of that name is in the way");
  }
  auto socket = ipc::openUnixSocket(SOCK_SEQPACKET | SOCK_NONBLOCK);
  // Linux gives the file the socket's own mode, so there is no moment at which others could connect.
  checked(fchmod(socket, S_IRUSR | S_IWUSR), failure.c_str());
  checked(ipc::bindTo(socket, path), failure.c_str());
  checked(listen(socket, SOMAXCONN), failure.c_str());
  return socket;
}

}  // namespace

ServerSocket::ServerSocket(kj::UnixEventPort& events, const fs::path& path, OnClient onClient)
    : path_(path),
      socket_(listenOn(path)),
      onClient_(std::move(onClient)),
      observer_(events, socket_, kj::UnixEventPort::FdObserver::OBSERVE_READ),
      accept_(events.getTimer(), [this] { accept(); }) {
  accept_.setNow();
}

ServerSocket::~ServerSocket() { unlink(path_.c_str()); }

void ServerSocket::accept() {
  kj::AutoCloseFd client(accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC));
  if (client == nullptr && errno == EAGAIN) {
    readable_ = observer_.whenBecomesReadable().then([this] { accept_.setNow(); }).eagerlyEvaluate(nullptr);
    return;
  }
  // Without a descriptor to spare, the client waits until some sandbox has ended.
  accept_.setIn(client == nullptr ? 50ms : 0ms);
  try {
    if (client != nullptr && ipc::peerOf(client)) onClient_(kj::mv(client));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it sees its connection end.
  }
}

}  // namespace bulkhead

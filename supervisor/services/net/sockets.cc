#include "supervisor/services/net/sockets.h"

#include <netdb.h>
#include <netinet/tcp.h>

#include <algorithm>

namespace bulkhead {
namespace {

using Connected = ipc::Result<kj::AutoCloseFd>;

/** How long an address gets while there is another to try: enough for one lost SYN. */
constexpr auto kTimeForOneAddress = 2 * kj::SECONDS;
constexpr size_t kMaxAddresses = 16;
/** For a peer that does not read, the kernel would keep megabytes. Unlike SO_SNDBUF, this leaves the window alone. */
constexpr int kMostUnsentBytes = 256 * 1024;

kj::AutoCloseFd openSocket(const sockaddr_storage& address) {
  kj::AutoCloseFd fd(socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // Accepted sockets inherit it.
  if (fd != nullptr) setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsentBytes, sizeof kMostUnsentBytes);
  return fd;
}

kj::Promise<Connected> connectTo(kj::UnixEventPort& events, const Address& to, uint16_t port) {
  const sockaddr_storage address = to.withPort(port);
  auto fd = openSocket(address);
  if (fd == nullptr) return Connected(ipc::fail(errno));
  if (to.isV4() && to.isThisMachine()) setsockopt(fd, IPPROTO_IP, IP_TOS, &kScriptMark, sizeof kScriptMark);
  if (connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0 && errno != EINPROGRESS) {
    return Connected(ipc::fail(errno));
  }
  auto observer = kj::heap<kj::UnixEventPort::FdObserver>(events, fd, kj::UnixEventPort::FdObserver::OBSERVE_WRITE);
  auto settled = observer->whenBecomesWritable();
  return settled.attach(kj::mv(observer)).then([fd = kj::mv(fd)]() mutable -> Connected {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) return ipc::fail(error);
    return kj::mv(fd);
  });
}

}  // namespace

ipc::Result<std::vector<Address>> lookUp(const std::string& name) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &list); error != 0) {
    return ipc::fail(error == EAI_SYSTEM ? EAI_AGAIN : error);
  }
  std::vector<Address> addresses;
  for (const addrinfo* item = list; item != nullptr && addresses.size() < kMaxAddresses; item = item->ai_next) {
    addresses.push_back(Address::of(*item->ai_addr));
  }
  freeaddrinfo(list);
  return addresses;
}

kj::Promise<Connected> connectToAny(kj::UnixEventPort& events, std::vector<Address> addresses, uint16_t port) {
  auto first = connectTo(events, addresses.front(), port);
  addresses.erase(addresses.begin());
  if (addresses.empty()) return first;
  auto tooSlow = events.getTimer().afterDelay(kTimeForOneAddress).then([] { return Connected(ipc::fail(ETIMEDOUT)); });
  return first.exclusiveJoin(kj::mv(tooSlow))
      .then([&events, rest = std::move(addresses), port](Connected result) -> kj::Promise<Connected> {
        if (result) return result;
        // The first address is the likeliest, so its failure says the most.
        return connectToAny(events, rest, port).then([failure = result.error()](Connected next) {
          return next ? std::move(next) : std::unexpected(failure);
        });
      });
}

ipc::Result<kj::AutoCloseFd> listenOn(const Address& address, uint16_t port, int backlog) {
  const sockaddr_storage local = address.withPort(port);
  auto fd = openSocket(local);
  const int on = 1;
  if (fd == nullptr || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
      bind(fd, reinterpret_cast<const sockaddr*>(&local), sizeof local) < 0 || listen(fd, backlog) < 0) {
    return ipc::fail(errno);
  }
  return fd;
}

}  // namespace bulkhead

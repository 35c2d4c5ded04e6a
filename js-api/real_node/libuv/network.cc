// libuv's functions that make a TCP socket, or look a name up. All else is libuv's own, on the socket that we hand it.
#include <arpa/inet.h>
#include <netdb.h>

#include <unordered_map>

#include "ipc/network/sockets.h"
#include "js-api/natives.h"
#include "js-api/real_node/libuv/seam.h"

namespace bulkhead::js::seam {
namespace {

struct Endpoint {
  std::string host;
  uint16_t port = 0;
};

/** What we keep for a `uv_tcp_t`. */
struct Tcp {
  std::optional<Endpoint> bound;
  ipc::Sockets::Place place;
  // While it connects.
  std::unique_ptr<ipc::Sockets::Attempt> attempt;
  std::optional<Pending> pending;
  uv_connect_t* request = nullptr;
  // While it listens.
  uv_connection_cb onConnection = nullptr;
  ipc::Sockets::Place placeOfAccepted;
  uv_close_cb onClosed = nullptr;
};

struct Found : addrinfo {
  sockaddr_storage address;
};

std::unordered_map<const void*, Tcp> handles;
/** The script is starting a server without a host, for which Node.js tries `::`. */
bool listensAnywhere = false;

ipc::Sockets& sockets() {
  static auto& sockets = *new ipc::Sockets(job.realm->surroundings().link());
  return sockets;
}

Endpoint endpointOf(const sockaddr& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  uv_ip_name(&address, text.data(), text.size());
  // The port is at the same place in both kinds.
  return {.host = text.data(), .port = ntohs(reinterpret_cast<const sockaddr_in&>(address).sin_port)};
}

int adopt(uv_tcp_t* handle, ipc::Result<ipc::Sockets::Socket> socket) {
  if (!socket) return toStatus(socket.error());
  forgetReason();
  auto [fd, place] = std::move(*socket).release();
  handles[handle].place = std::move(place);
  return uv_tcp_open(handle, fd);
}

void finishConnecting(uv_tcp_t* handle, const uv_connect_t* request) {
  const auto found = handles.find(handle);
  if (found == handles.end() || found->second.request != request || !found->second.attempt) return;
  Tcp& tcp = found->second;
  const int status = adopt(handle, std::exchange(tcp.attempt, nullptr)->take());
  uv_connect_t* connected = std::exchange(tcp.request, nullptr);
  connected->cb(connected, status);
}

/** libuv has accepted it. Without a place it is dropped, as libuv does when descriptors run out. */
void onConnection(uv_stream_t* server, int status) {
  Tcp& tcp = handles.at(server);
  if (auto place = sockets().takePlace()) {
    tcp.placeOfAccepted = std::move(*place);
    return tcp.onConnection(server, status);
  }
  auto* dropped = new uv_tcp_t;
  uv_tcp_init(server->loop, dropped);
  BULKHEAD_ORIGINAL(uv_accept)(server, reinterpret_cast<uv_stream_t*>(dropped));
  uv_close(reinterpret_cast<uv_handle_t*>(dropped),
           [](uv_handle_t* closed) { delete reinterpret_cast<uv_tcp_t*>(closed); });
}

void onClosed(uv_handle_t* handle) {
  const Tcp tcp = std::move(handles.extract(handle).mapped());
  if (tcp.request != nullptr) tcp.request->cb(tcp.request, UV_ECANCELED);
  if (tcp.onClosed != nullptr) tcp.onClosed(handle);
}

/** Null if there is none of that family. */
addrinfo* toList(const std::vector<std::string>& addresses, int family) {
  addrinfo* first = nullptr;
  addrinfo** last = &first;
  for (const std::string& text : addresses) {
    const bool isV6 = text.starts_with('[');
    if (family != AF_UNSPEC && isV6 != (family == AF_INET6)) continue;
    auto* found = new Found{};
    isV6 ? uv_ip6_addr(text.substr(1, text.size() - 2).c_str(), 0, reinterpret_cast<sockaddr_in6*>(&found->address))
         : uv_ip4_addr(text.c_str(), 0, reinterpret_cast<sockaddr_in*>(&found->address));
    found->ai_family = found->address.ss_family;
    found->ai_socktype = SOCK_STREAM;
    found->ai_addr = reinterpret_cast<sockaddr*>(&found->address);
    found->ai_addrlen = sizeof found->address;
    *std::exchange(last, &found->ai_next) = found;
  }
  return first;
}

void setListensAnywhere(Call call) { listensAnywhere = call[0]->IsTrue(); }

void readRoots(Call call) { call.GetReturnValue().Set(toJs(call.GetIsolate(), sockets().readRoots().pem)); }

constexpr auto kNatives = std::to_array<Native>({{"setListensAnywhere", setListensAnywhere}, {"readRoots", readRoots}});
const Registration kRegistration(kNatives);

}  // namespace

/** Its failures come later, as libuv's own may. */
BULKHEAD_REPLACES int uv_tcp_bind(uv_tcp_t* handle, const sockaddr* addr, unsigned /*flags*/) {
  Tcp& tcp = handles[handle];
  if (tcp.place) return UV_EINVAL;
  tcp.bound = endpointOf(*addr);
  if (listensAnywhere) tcp.bound->host.clear();
  return 0;
}

BULKHEAD_REPLACES int uv_listen(uv_stream_t* stream, int backlog, uv_connection_cb cb) {
  if (stream->type != UV_TCP) return UV_EINVAL;
  Tcp& tcp = handles[stream];
  if (!tcp.place) {
    const Endpoint local = tcp.bound.value_or(Endpoint());
    auto socket = sockets().listen(local.host, local.port, std::clamp<int>(backlog, 0, UINT16_MAX));
    if (const int status = adopt(reinterpret_cast<uv_tcp_t*>(stream), std::move(socket)); status < 0) return status;
  }
  tcp.onConnection = cb;
  return BULKHEAD_ORIGINAL(uv_listen)(stream, backlog, onConnection);
}

BULKHEAD_REPLACES int uv_accept(uv_stream_t* server, uv_stream_t* client) {
  handles[client].place = std::move(handles.at(server).placeOfAccepted);
  return BULKHEAD_ORIGINAL(uv_accept)(server, client);
}

BULKHEAD_REPLACES int uv_tcp_connect(uv_connect_t* req, uv_tcp_t* handle, const sockaddr* addr, uv_connect_cb cb) {
  Tcp& tcp = handles[handle];
  if (tcp.request != nullptr) return UV_EALREADY;
  if (tcp.place) return UV_EISCONN;
  const Endpoint remote = endpointOf(*addr);
  // The kernel would choose just these by itself.
  const auto isUsual = [&](const std::string& host) {
    return host == "0.0.0.0" || host == "::" || (host == remote.host && (host == "127.0.0.1" || host == "::1"));
  };
  if (tcp.bound && (tcp.bound->port != 0 || !isUsual(tcp.bound->host))) {
    return toStatus({.code = EACCES, .reason = "a sandbox cannot choose the address or port that it connects from"});
  }
  req->type = UV_CONNECT;
  req->handle = reinterpret_cast<uv_stream_t*>(handle);
  req->cb = cb;
  tcp.request = req;
  tcp.pending.emplace();
  tcp.attempt = sockets().connect(remote.host, remote.port, [handle, req, &pending = tcp.pending] {
    std::exchange(pending, std::nullopt).value().finish([=] { finishConnecting(handle, req); });
  });
  return 0;
}

BULKHEAD_REPLACES void uv_close(uv_handle_t* handle, uv_close_cb close_cb) {
  const auto found = handle->type == UV_TCP ? handles.find(handle) : handles.end();
  if (found == handles.end()) return BULKHEAD_ORIGINAL(uv_close)(handle, close_cb);
  Tcp& tcp = found->second;
  tcp.onClosed = close_cb;
  tcp.attempt.reset();
  if (const auto pending = std::exchange(tcp.pending, std::nullopt)) pending->finish([] {});
  BULKHEAD_ORIGINAL(uv_close)(handle, onClosed);
}

/** The seal allows no SO_LINGER, so the peer sees an end in place of a reset. */
BULKHEAD_REPLACES int uv_tcp_close_reset(uv_tcp_t* handle, uv_close_cb close_cb) {
  uv_close(reinterpret_cast<uv_handle_t*>(handle), close_cb);
  return 0;
}

BULKHEAD_REPLACES int uv_getaddrinfo(uv_loop_t* loop, uv_getaddrinfo_t* req, uv_getaddrinfo_cb getaddrinfo_cb,
                                     const char* node, const char* /*service*/, const addrinfo* hints) {
  req->type = UV_GETADDRINFO;
  req->loop = loop;
  sockets().lookUp(node, [=, family = hints->ai_family, pending = Pending()](auto found) {
    pending.finish([=] {
      addrinfo* list = found ? toList(*found, family) : nullptr;
      const ipc::Failure failure = found ? ipc::Failure{.code = list != nullptr ? 0 : EAI_NONAME} : found.error();
      getaddrinfo_cb(req, toStatus(failure), list);
    });
  });
  return 0;
}

BULKHEAD_REPLACES void uv_freeaddrinfo(addrinfo* ai) {
  while (ai != nullptr) delete static_cast<Found*>(std::exchange(ai, ai->ai_next));
}

BULKHEAD_REPLACES int uv_getnameinfo(uv_loop_t* /*loop*/, uv_getnameinfo_t* /*req*/,
                                     uv_getnameinfo_cb /*getnameinfo_cb*/, const sockaddr* /*addr*/, int /*flags*/) {
  return toStatus({.code = EACCES, .reason = "a sandbox can look up the addresses of a name, and nothing else"});
}

static int refuseUnixSocket() {
  return toStatus({.code = EACCES, .reason = "no option grants a Unix socket; a sandbox has only TCP"});
}

BULKHEAD_REPLACES int uv_pipe_bind2(uv_pipe_t* /*handle*/, const char* /*name*/, size_t /*namelen*/,
                                    unsigned /*flags*/) {
  return refuseUnixSocket();
}

BULKHEAD_REPLACES int uv_pipe_connect2(uv_connect_t* /*req*/, uv_pipe_t* /*handle*/, const char* /*name*/,
                                       size_t /*namelen*/, unsigned /*flags*/, uv_connect_cb /*cb*/) {
  return refuseUnixSocket();
}

}  // namespace bulkhead::js::seam

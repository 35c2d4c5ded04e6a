// The natives that handle.ts declares.
#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "js-api/natives.h"
#include "js-api/net/socket.h"
#include "js-api/net/tls.h"

namespace bulkhead::js {
namespace {

Network& networkOf(Call call) { return Network::of(Realm::of(call)); }

/** What the first argument stands for, or null if that has been closed. */
template <typename T>
T* find(Call call) {
  return static_cast<T*>(networkOf(call).handles.find(call[0]));
}

void returnHandle(Call call, std::unique_ptr<Handle> handle) {
  call.GetReturnValue().Set(networkOf(call).handles.add(std::move(handle)));
}

void socketReadBuffer(Call call) {
  call.GetReturnValue().Set(v8::ArrayBuffer::New(call.GetIsolate(), networkOf(call).readBuffer));
}

void setHandleListener(Call call) {
  if (auto* handle = find<Handle>(call)) handle->setListener(call[1]);
}

void setHandleReferenced(Call call) {
  if (auto* handle = find<Handle>(call)) handle->setReferenced(call[1]->IsTrue());
}

void closeHandle(Call call) {
  if (auto handle = networkOf(call).handles.take(call[0])) Handle::close(std::move(handle));
}

void addressOfHandle(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto* handle = find<Handle>(call);
  sockaddr_in6 storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (handle == nullptr || (call[1]->IsTrue() ? getpeername : getsockname)(handle->fd(), address, &size) != 0) return;
  std::array<char, INET6_ADDRSTRLEN> text{};
  uv_ip_name(address, text.data(), text.size());
  // The port has the same place in both families.
  call.GetReturnValue().Set(
      toJsArray(isolate, {toJs(isolate, text.data()), v8::Integer::New(isolate, ntohs(storage.sin6_port))}));
}

void openNetTimer(Call call) { returnHandle(call, std::make_unique<NetTimer>(Realm::of(call))); }

void setNetTimer(Call call) {
  if (auto* timer = find<NetTimer>(call)) timer->set(static_cast<uint64_t>(toNumber(call[1])));
}

void isNetTimerOverdue(Call call) {
  auto* timer = find<NetTimer>(call);
  call.GetReturnValue().Set(timer != nullptr && timer->isOverdue());
}

void openListener(Call call) {
  Network& network = networkOf(call);
  auto socket = network.sockets.listen(toUtf8(call.GetIsolate(), call[0]), toIndex(call[1]), toIndex(call[2]));
  if (!socket) return call.GetReturnValue().Set(NetworkError::of(socket.error()).toJs(call.GetIsolate()));
  returnHandle(call, std::make_unique<ListeningSocket>(network, std::move(*socket)));
}

void startAccepting(Call call) {
  if (auto* listener = find<ListeningSocket>(call)) listener->startAccepting();
}

std::unique_ptr<Transport> transportOf(Call call) {
  if (call[2]->IsUndefined()) return std::make_unique<Transport>();
  v8::Isolate* isolate = call.GetIsolate();
  TlsOptions options{.serverName = toUtf8(isolate, call[2]),
                     .sendsName = !call[3]->IsFalse(),
                     .verifies = !call[4]->IsFalse(),
                     .roots = {},
                     .settings = {}};
  if (call[5]->IsString()) options.roots = toUtf8(isolate, call[5]);
  for (int i = 6; i + 1 < call.Length(); i += 2) {
    options.settings.emplace_back(toUtf8(isolate, call[i]), toUtf8(isolate, call[i + 1]));
  }
  return makeTlsTransport(networkOf(call).sockets, options);
}

void openSocket(Call call) {
  const std::string host = toUtf8(call.GetIsolate(), call[0]);
  returnHandle(call, std::make_unique<Socket>(networkOf(call), host, toIndex(call[1]), transportOf(call)));
}

void queueOnSocket(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  size_t size = 0;
  if (auto* socket = find<Socket>(call)) {
    // What comes next is likely the answer to this.
    socket->joinCall();
    SendQueue& queue = socket->queue();
    size += queue.addLatin1(isolate, call[1].As<v8::String>());
    size += call[2]->IsString() ? queue.addUtf8(isolate, call[2].As<v8::String>())
                                : queue.addBytes(call[2].As<v8::ArrayBufferView>());
    size += queue.addLatin1(isolate, call[3].As<v8::String>());
  }
  call.GetReturnValue().Set(static_cast<double>(size));
}

void flushSocket(Call call) {
  auto* socket = find<Socket>(call);
  call.GetReturnValue().Set(socket != nullptr && socket->flush());
}

void awaitSocketDrain(Call call) {
  if (auto* socket = find<Socket>(call)) socket->awaitDrain();
}

void endSocket(Call call) {
  if (auto* socket = find<Socket>(call)) socket->endWriting();
}

void setSocketReading(Call call) {
  if (auto* socket = find<Socket>(call)) socket->setReading(call[1]->IsTrue());
}

void checkSocketQuiet(Call call) {
  auto* socket = find<Socket>(call);
  call.GetReturnValue().Set(socket != nullptr && socket->checkQuiet());
}

/** As in Node.js, a failure is ignored: it can only mean that the connection is over. */
void setOption(Call call, int level, int option, int value) {
  if (const auto* socket = find<Socket>(call)) setsockopt(socket->fd(), level, option, &value, sizeof value);
}

void setSocketNoDelay(Call call) { setOption(call, IPPROTO_TCP, TCP_NODELAY, call[1]->IsTrue() ? 1 : 0); }

void setSocketKeepAlive(Call call) {
  setOption(call, SOL_SOCKET, SO_KEEPALIVE, call[1]->IsTrue() ? 1 : 0);
  if (toIndex(call[2]) > 0) setOption(call, IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(toIndex(call[2])));
}

void ipVersionOf(Call call) {
  const std::string text = toUtf8(call.GetIsolate(), call[0]);
  const auto isOf = [&](int family) {
    in6_addr address{};
    return !text.contains('\0') && uv_inet_pton(family, text.c_str(), &address) == 0;
  };
  call.GetReturnValue().Set(0);
  if (isOf(AF_INET)) call.GetReturnValue().Set(4);
  if (isOf(AF_INET6)) call.GetReturnValue().Set(6);
}

void sizeAsUtf8(Call call) {
  call.GetReturnValue().Set(static_cast<double>(call[0].As<v8::String>()->Utf8LengthV2(call.GetIsolate())));
}

constexpr auto kNatives = std::to_array<Native>({
    {"socketReadBuffer", socketReadBuffer},
    {"setHandleListener", setHandleListener},
    {"setHandleReferenced", setHandleReferenced},
    {"closeHandle", closeHandle},
    {"addressOfHandle", addressOfHandle},
    {"openNetTimer", openNetTimer},
    {"setNetTimer", setNetTimer},
    {"isNetTimerOverdue", isNetTimerOverdue},
    {"openListener", openListener},
    {"startAccepting", startAccepting},
    {"openSocket", openSocket},
    {"queueOnSocket", queueOnSocket},
    {"flushSocket", flushSocket},
    {"awaitSocketDrain", awaitSocketDrain},
    {"endSocket", endSocket},
    {"setSocketReading", setSocketReading},
    {"checkSocketQuiet", checkSocketQuiet},
    {"setSocketNoDelay", setSocketNoDelay},
    {"setSocketKeepAlive", setSocketKeepAlive},
    {"ipVersionOf", ipVersionOf},
    {"sizeAsUtf8", sizeAsUtf8},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js

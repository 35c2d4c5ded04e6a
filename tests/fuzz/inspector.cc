// What a visitor sends to the port of `--inspect`: an HTTP request, and then WebSocket frames with JSON in them.
// The server is this process's own, on loopback. Its one tab never gets a process, so no command is carried out.
#include "supervisor/front/inspector/inspector.h"

#include <fmt/format.h>
#include <netinet/in.h>

#include "supervisor/front/debugging/context_debugging.h"
#include "supervisor/front/inspector/target.h"
#include "supervisor/tabs/driver.h"
#include "supervisor/tabs/tab.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/idle_supervisor.h"

namespace bulkhead::testing {
namespace {

class NoProcess final : public Driver {
  kj::Promise<Forked> takeProcess(Context& /*context*/) override { return kj::NEVER_DONE; }
};

class NoOutput final : public OutputSink {
  void write(ipc::Stream /*stream*/, std::string_view /*text*/) override {}
  bool isFull() override { return false; }
  kj::Promise<void> whenRoom() override { return kj::READY_NOW; }
};

/** Mostly one of `usual`. */
std::string pick(Input& input, std::initializer_list<const char* const> usual) {
  return input.ConsumeIntegral<uint8_t>() < 220 ? input.PickValueInArray(usual) : input.ConsumeRandomLengthString(60);
}

std::string makeRequest(Input& input, const std::string& secret) {
  const std::string path = "/" + secret;
  std::string request = pick(input, {"GET"}) + ' ';
  request += pick(input, {path.c_str(), "/json", "/json/list/?a", "/json/version", "/"}) + " HTTP/1.1\r\n";
  request += "Host: " + pick(input, {"127.0.0.1", "localhost:9229", "[::1]:1", "localhost.test"}) + "\r\n";
  if (input.ConsumeBool()) request += "Origin: " + pick(input, {"devtools://devtools", "null"}) + "\r\n";
  return request +
         pick(input, {"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a\r\n", "",
                      "Content-Length: 4\r\n", "Transfer-Encoding: chunked\r\n"}) +
         "\r\n";
}

std::string makeCommand(Input& input) {
  const std::string id = pick(input, {"1", "-1", "1e99", "4294967296", "null", "\"1\""});
  const std::string method =
      pick(input, {"Debugger.enable", "Debugger.disable", "Debugger.resume", "Runtime.runIfWaitingForDebugger",
                   "NodeWorker.enable", "NodeWorker.disable", "NodeWorker.detach", "NodeWorker.sendMessageToWorker"});
  return fmt::format(R"({{"id":{},"method":"{}","params":{}}})", id, method,
                     pick(input, {"{}", "[]", R"({"waitForDebuggerOnStart":1})", R"({"sessionId":"1","message":""})"}));
}

/** A whole text frame, with a mask of zeros. */
std::string frameOf(const std::string& text) {
  return std::string("\x81\xfe") + static_cast<char>(text.size() >> 8) + static_cast<char>(text.size()) +
         std::string(4, '\0') + text;
}

/** Returns all that the server says before it hangs up. */
std::string visit(uint16_t port, std::string_view bytes) {
  const kj::AutoCloseFd visitor(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
  const sockaddr_in server{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  checked(connect(visitor, reinterpret_cast<const sockaddr*>(&server), sizeof server), "connect");
  checked(send(visitor, bytes.data(), bytes.size(), 0), "send");
  shutdown(visitor, SHUT_WR);
  std::string answer;
  for (std::array<char, 4096> piece{};;) {
    idleSupervisor().events().waitScope().poll();
    const ssize_t count = recv(visitor, piece.data(), piece.size(), MSG_DONTWAIT);
    if (count > 0) {
      answer.append(piece.data(), count);
    } else if (count == 0 || errno != EAGAIN) {
      return answer;
    }
  }
}

}  // namespace

void fuzz(Input& input) {
  Supervisor& supervisor = idleSupervisor();
  static auto* const kInspector = new Inspector(supervisor.events(), 0, /*breaks=*/true, [](const std::string&) {});
  NoProcess driver;
  NoOutput output;
  auto ended = kj::newPromiseAndFulfiller<void>();
  Tab tab(supervisor,
          {.permissions = std::make_shared<Permissions>(),
           .driver = &driver,
           .debug = [](Context& context) { return debugContext(context, nullptr, kInspector); }},
          output, [&](const Outcome&) { ended.fulfiller->fulfill(); });
  const std::string secret = kInspector->targetOf(tab.root())->secret();

  std::string bytes = makeRequest(input, secret);
  for (int commands = input.ConsumeIntegralInRange(0, 4); commands > 0; commands--)
    bytes += frameOf(makeCommand(input));
  damage(input, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  bytes += input.ConsumeRemainingBytesAsString();
  const std::string answer = visit(kInspector->port(), bytes);

  const bool namesLoopback = bytes.contains("127.0.0.1") || bytes.contains("localhost") || bytes.contains("[::1]");
  expect(!answer.contains("webSocketDebuggerUrl") || namesLoopback, "the list went to another host name");
  expect(!answer.starts_with("HTTP/1.1 101") || (bytes.contains(secret) && namesLoopback), "a stranger has attached");
  tab.root().stop(Reason::kTerminated, "");
  ended.promise.wait(supervisor.events().waitScope());
}

}  // namespace bulkhead::testing

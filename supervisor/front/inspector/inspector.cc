#include "supervisor/front/inspector/inspector.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "supervisor/front/inspector/debugger_socket.h"
#include "supervisor/front/inspector/guards.h"
#include "supervisor/front/inspector/socket_io.h"
#include "supervisor/front/inspector/target.h"
#include "supervisor/services/net/sockets.h"
#include "supervisor/tabs/context.h"

namespace bulkhead {
namespace {

using nlohmann::json;

constexpr const char* kAddress = "127.0.0.1";
constexpr std::string_view kProtocol =
#include "supervisor/front/inspector/protocol.inc"
    ;
constexpr int kBacklog = 64;
/** Counted apart, so that other users can neither shut this one out nor use up the descriptors. */
constexpr size_t kMostOfUser = 256;
constexpr size_t kMostOfStrangers = 16;
constexpr auto kAcceptRetry = 100 * kj::MILLISECONDS;

kj::AutoCloseFd listenAt(uint16_t& port) {
  auto listener = listenOn(*Address::parse(kAddress), port, kBacklog);
  if (!listener) {
    throw std::runtime_error(fmt::format("the debugger cannot listen on {}:{}: {}; --inspect=PORT chooses another port",
                                         kAddress, port, std::generic_category().message(listener.error().code)));
  }
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  checked(getsockname(*listener, reinterpret_cast<sockaddr*>(&bound), &size), "getsockname");
  port = ntohs(bound.sin_port);
  // Accepted sockets inherit it.
  const int on = 1;
  setsockopt(*listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return kj::mv(*listener);
}

std::string_view viewOf(kj::StringPtr text) { return {text.begin(), text.size()}; }

/** As Node.js describes its one target, which is what debuggers look for. */
json describe(const Target& target, std::string_view host) {
  const Context& context = target.context();
  const std::string address = fmt::format("{}/{}", host, target.secret());
  json description{
      {"id", target.secret()},
      {"type", "node"},
      {"title", context.script().label},
      {"description", context.isTab() ? "Bulkhead tab" : "Bulkhead worker"},
      {"url", target.url()},
      {"webSocketDebuggerUrl", "ws://" + address},
      {"devtoolsFrontendUrl", "devtools://devtools/bundled/js_app.html?experiments=true&v8only=true&ws=" + address}};
  if (!context.isTab()) description["parentId"] = target.inspector().targetOf(*context.owner())->secret();
  return description;
}

}  // namespace

class Inspector::Server final : kj::TaskSet::ErrorHandler {
 public:
  Server(kj::UnixEventPort& events, Inspector& inspector)
      : events_(events),
        inspector_(inspector),
        listener_(listenAt(inspector.port_)),
        observer_(events, listener_, kj::UnixEventPort::FdObserver::OBSERVE_READ) {
    tasks_.add(acceptAll());
  }

 private:
  /** Serves one kind of caller. */
  class Door final : public kj::HttpService {
   public:
    Door(Server& server, Visitor caller)
        : server_(server), caller_(caller), http_(server.events_.getTimer(), *server.headers_, *this) {}

    kj::Promise<void> admit(kj::AutoCloseFd socket) {
      if (open_ >= (caller_ == Visitor::kUser ? kMostOfUser : kMostOfStrangers)) return kj::READY_NOW;
      open_++;
      return http_.listenHttp(kj::heap<SocketIo>(server_.events_, kj::mv(socket))).attach(kj::defer([this] {
        open_--;
      }));
    }

    kj::Promise<void> request(kj::HttpMethod method, kj::StringPtr url, const kj::HttpHeaders& headers,
                              kj::AsyncInputStream& /*body*/, Response& response) override {
      if (method != kj::HttpMethod::GET)
        return server_.reply(response, 405, "Method Not Allowed", "Only GET is served");
      return server_.serve(caller_, viewOf(url).substr(0, viewOf(url).find('?')), headers, response);
    }

   private:
    Server& server_;
    Visitor caller_;
    size_t open_ = 0;
    kj::HttpServer http_;
  };

  using Response = kj::HttpService::Response;

  kj::Promise<void> acceptAll() {
    return acceptOne().then([this] { return acceptAll(); });
  }

  /** Resolves when it is time for the next. */
  kj::Promise<void> acceptOne() {
    kj::AutoCloseFd socket(accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket == nullptr) {
      return errno == EAGAIN ? observer_.whenBecomesReadable() : events_.getTimer().afterDelay(kAcceptRetry);
    }
    if (const Visitor caller = identifyCaller(socket); caller != Visitor::kScript) {
      tasks_.add((caller == Visitor::kUser ? forUser_ : forStrangers_).admit(kj::mv(socket)));
    }
    return events_.getTimer().afterDelay(0 * kj::NANOSECONDS);
  }

  kj::Promise<void> serve(Visitor caller, std::string_view path, const kj::HttpHeaders& headers, Response& response) {
    const auto refuse = [&](std::string_view why) { return reply(response, 403, "Forbidden", why); };
    const std::string_view host = viewOf(headers.get(kj::HttpHeaderId::HOST).orDefault(""));
    if (!isLoopbackHost(host)) return refuse("The Host must be localhost or 127.0.0.1");
    KJ_IF_MAYBE (origin, headers.get(origin_)) {
      if (!isDevToolsOrigin(viewOf(*origin))) return refuse("A web page may not use the debugger");
    }
    if (headers.isWebSocket()) return attach(path, response);
    if (path.ends_with('/')) path.remove_suffix(1);
    if (path == "/json/version") {
      return replyWith(response, {{"Browser", "Bulkhead/" BULKHEAD_VERSION}, {"Protocol-Version", "1.3"}});
    }
    if (path == "/json/protocol") return reply(response, 200, "OK", kProtocol, "application/json");
    if (path != "/json" && path != "/json/list") return reply(response, 404, "Not Found", "See /json/list");
    // The list holds the secrets.
    if (caller != Visitor::kUser) return refuse("Only the user who started this run may list its contexts");
    return replyWith(response, list(host));
  }

  json list(std::string_view host) const {
    auto targets = inspector_.targets_ | std::views::values | std::ranges::to<std::vector>();
    std::ranges::sort(targets, {}, [](const Target* target) { return target->context().id(); });
    json all = json::array();
    for (const Target* target : targets) all.push_back(describe(*target, host));
    return all;
  }

  kj::Promise<void> attach(std::string_view path, Response& response) {
    const auto found = inspector_.targets_.find(std::string(path.substr(path.starts_with('/') ? 1 : 0)));
    if (found == inspector_.targets_.end()) return reply(response, 404, "Not Found", "There is no such context");
    auto socket = kj::heap<DebuggerSocket>(response.acceptWebSocket(kj::HttpHeaders(*headers_)), *found->second);
    auto done = socket->run();
    return done.attach(kj::mv(socket));
  }

  kj::Promise<void> replyWith(Response& response, const json& body) {
    return reply(response, 200, "OK", body.dump(2, ' ', false, json::error_handler_t::replace), "application/json");
  }

  kj::Promise<void> reply(Response& response, unsigned status, kj::StringPtr phrase, std::string_view body,
                          kj::StringPtr type = "text/plain") {
    kj::HttpHeaders headers(*headers_);
    headers.set(kj::HttpHeaderId::CONTENT_TYPE, type);
    auto text = kj::str(kj::arrayPtr(body.data(), body.size()), '\n');
    auto stream = response.send(status, phrase, headers, text.size());
    auto written = stream->write(text.begin(), text.size());
    return written.attach(kj::mv(text), kj::mv(stream));
  }

  /** A connection's trouble is its own. */
  void taskFailed(kj::Exception&& /*failure*/) override {}

  kj::UnixEventPort& events_;
  Inspector& inspector_;
  kj::AutoCloseFd listener_;
  kj::UnixEventPort::FdObserver observer_;
  kj::HttpHeaderTable::Builder headerNames_;
  kj::HttpHeaderId origin_ = headerNames_.add("Origin");
  kj::Own<kj::HttpHeaderTable> headers_ = headerNames_.build();
  Door forUser_{*this, Visitor::kUser};
  Door forStrangers_{*this, Visitor::kStranger};
  kj::TaskSet tasks_{*this};
};

Inspector::Inspector(kj::UnixEventPort& events, uint16_t port, bool breaks,
                     std::function<void(const std::string&)> announce)
    : port_(port), breaks_(breaks), announce_(std::move(announce)), server_(std::make_unique<Server>(events, *this)) {}

Inspector::~Inspector() = default;

void Inspector::add(Target& target, bool announces) {
  targets_[target.secret()] = &target;
  byContext_[&target.context()] = &target;
  if (!announces) return;
  // Tools look for the words that Node.js uses.
  announce_(fmt::format("bulkhead: {}{}: Debugger listening on ws://{}:{}/{}", target.context().script().label,
                        target.isWaiting() ? " is waiting" : "", kAddress, port_, target.secret()));
}

void Inspector::remove(const Target& target) {
  targets_.erase(target.secret());
  byContext_.erase(&target.context());
}

Target* Inspector::targetOf(const Context& context) const {
  const auto found = byContext_.find(&context);
  return found != byContext_.end() ? found->second : nullptr;
}

}  // namespace bulkhead

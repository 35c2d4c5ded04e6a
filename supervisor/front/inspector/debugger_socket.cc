#include "supervisor/front/inspector/debugger_socket.h"

#include "ipc/debugging/debugging.capnp.h"

namespace bulkhead {
namespace {

/** A context waits for each message, but not one that has ended. Past this, the debugger is dropped. */
constexpr size_t kMostQueuedBytes = 4 * size_t{wire::MAX_DEBUGGER_MESSAGE};
constexpr size_t kEntryBytes = 256;
constexpr uint16_t kNormalClosure = 1000;

}  // namespace

DebuggerSocket::DebuggerSocket(kj::Own<kj::WebSocket> socket, Target& target)
    : socket_(kj::mv(socket)),
      attachment_(target, {.send = [this](std::string message) { return send(std::move(message)); },
                           .close = [this] { close(); }}) {}

kj::Promise<void> DebuggerSocket::run() {
  // A broken connection ends like any other.
  return writeAll().exclusiveJoin(readAll()).exclusiveJoin(kj::mv(overflow_.promise)).catch_([](kj::Exception&&) {});
}

kj::Promise<void> DebuggerSocket::send(std::string message) {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  queuedBytes_ += kEntryBytes + message.size();
  if (queuedBytes_ > kMostQueuedBytes) overflow_.fulfiller->fulfill();
  queue_.push_back({.text = std::move(message), .sent = kj::mv(fulfiller)});
  hasWork_.fulfiller->fulfill();
  return promise.catch_([](kj::Exception&&) {});
}

void DebuggerSocket::close() {
  closing_ = true;
  hasWork_.fulfiller->fulfill();
}

kj::Promise<void> DebuggerSocket::readAll() {
  return socket_->receive(wire::MAX_DEBUGGER_MESSAGE).then([this](kj::WebSocket::Message message) -> kj::Promise<void> {
    if (!message.is<kj::String>()) {
      close();
      return kj::NEVER_DONE;
    }
    const kj::String& text = message.get<kj::String>();
    attachment_.receive({text.begin(), text.size()});
    return readAll();
  });
}

kj::Promise<void> DebuggerSocket::writeAll() {
  if (queue_.empty()) {
    if (closing_) return socket_->close(kNormalClosure, "");
    hasWork_ = kj::newPromiseAndFulfiller<void>();
    return hasWork_.promise.then([this] { return writeAll(); });
  }
  const std::string& text = queue_.front().text;
  return socket_->send(kj::arrayPtr(text.data(), text.size())).then([this] {
    queuedBytes_ -= kEntryBytes + queue_.front().text.size();
    queue_.front().sent->fulfill();
    queue_.pop_front();
    return writeAll();
  });
}

}  // namespace bulkhead

#include "js-api/net/socket.h"

#include <poll.h>

namespace bulkhead::js {
namespace {

/** More than a TLS record, as tls.cc needs. */
constexpr size_t kReadBytes = 64 * kKiB;
/** So that a flood of connections leaves the loop time for those that it has. */
constexpr int kMostAcceptsInTurn = 32;
/** TLS may send records with no data, such as session tickets, at any time. Each takes a read of its own. */
constexpr int kMostEmptyReads = 8;

}  // namespace

Network& Network::of(Realm& realm) {
  static auto* const kNetwork = new Network(realm);
  return *kNetwork;
}

Network::Network(Realm& realm)
    : realm(realm),
      sockets(realm.surroundings().link()),
      readBuffer(v8::ArrayBuffer::NewBackingStore(realm.isolate(), kReadBytes)) {}

Socket::Socket(Network& network, const std::string& host, uint16_t port, std::unique_ptr<Transport> transport)
    : Handle(network.realm),
      network_(network),
      state_(State::kConnecting),
      transport_(std::move(transport)),
      queue_(realm_.surroundings()) {
  attempt_ = network.sockets.connect(host, port, [this] { soon(&Socket::onSettled); });
  setActive(true);
  traceAsOpen();
}

Socket::Socket(Network& network, ipc::Sockets::Socket accepted)
    : Handle(network.realm),
      network_(network),
      state_(State::kOpen),
      socket_(std::move(accepted)),
      transport_(std::make_unique<Transport>()),
      queue_(realm_.surroundings()) {
  transport_->attach(socket_->fd());
  traceAsOpen();
}

void Socket::decodeWith(std::unique_ptr<Decoder> decoder, size_t bytesLeft) {
  decoder_ = std::move(decoder);
  bytesForDecoder_ = bytesLeft;
}

bool Socket::flush() {
  if (state_ != State::kOpen) return false;
  while (!queue_.empty() && !writeError_) {
    const auto count = transport_->write(queue_.front());
    if (!count) {
      writeError_ = count.error();
      soon(&Socket::failIfNotReading);
    } else if (*count) {
      queue_.consume(**count);
    } else {
      break;
    }
  }
  if (writeError_) queue_.clear();
  update();
  return queue_.empty() && !writeError_;
}

void Socket::awaitDrain() {
  awaitsDrain_ = true;
  flush();
}

void Socket::endWriting() {
  if (state_ == State::kOpen) transport_->endWriting();
}

void Socket::setReading(bool reading) {
  reading_ = reading;
  if (writeError_) soon(&Socket::failIfNotReading);
  update();
}

bool Socket::checkQuiet() {
  if (state_ != State::kOpen || readToEnd_ || writeError_) return false;
  for (int i = 0; i < kMostEmptyReads; i++) {
    pollfd watched{.fd = fd(), .events = POLLIN, .revents = 0};
    if (::poll(&watched, 1, 0) == 0) return true;
    // Not the shared buffer, which another connection's parser may be in the middle of.
    std::array<uint8_t, 1> byte{};
    const auto count = transport_->read(byte);
    if (!count || *count) return false;
  }
  return false;
}

void Socket::stop() {
  state_ = State::kOver;
  attempt_.reset();
  transport_.reset();
  socket_.reset();
  queue_.clear();
}

void Socket::onReady(int events) {
  if (state_ == State::kShakingHands) return shakeHands();
  if ((events & UV_READABLE) != 0 && wantsToRead()) read();
  if ((events & UV_WRITABLE) != 0 && state_ == State::kOpen) {
    if (flush() && decoder_) decoder_->onDrained();
    emit(NetEvent::kProgress);
    emitDrain();
  }
  update();
}

void Socket::onSettled() {
  auto socket = std::exchange(attempt_, nullptr)->take();
  if (!socket) return fail(NetworkError::of(socket.error()), socket.error().code < 0 ? "getaddrinfo" : "connect");
  socket_ = std::move(*socket);
  transport_->attach(fd());
  state_ = State::kShakingHands;
  shakeHands();
}

void Socket::shakeHands() {
  const auto events = transport_->shakeHands();
  if (!events) return fail(events.error(), "connect");
  if (*events != 0) return watch(*events);
  state_ = State::kOpen;
  emit(NetEvent::kConnect);
  flush();
  emitDrain();
}

void Socket::read() {
  const MutableBytes buffer(static_cast<uint8_t*>(network_.readBuffer->Data()), kReadBytes);
  const auto count = transport_->read(buffer);
  if (!count) return fail(count.error(), "read");
  if (!*count) return;
  if (**count > 0) return deliver(buffer.first(**count));
  readToEnd_ = true;
  emit(NetEvent::kEnd);
  failIfNotReading();
}

void Socket::deliver(Bytes bytes) {
  if (!decoder_) {
    emit(NetEvent::kData, v8::Integer::NewFromUnsigned(realm_.isolate(), bytes.size()));
    if (!decoder_) return;
    bytes = bytes.last(bytesForDecoder_);
  }
  while (!bytes.empty() && isOpen()) {
    const v8::HandleScope scope(realm_.isolate());
    if (const auto event = decoder_->take(bytes)) emit(event->kind, event->argument);
  }
  decoder_->onReadEnd();
}

void Socket::emitDrain() {
  // More may have been queued meanwhile.
  if (!awaitsDrain_ || !flush()) return;
  awaitsDrain_ = false;
  emit(NetEvent::kDrain);
}

void Socket::failIfNotReading() {
  if (state_ == State::kOpen && writeError_ && !wantsToRead()) fail(*writeError_, "write");
}

void Socket::fail(const NetworkError& error, const char* call) {
  state_ = State::kOver;
  watch(0);
  setActive(false);
  v8::Isolate* isolate = realm_.isolate();
  emit(NetEvent::kError, toJsArray(isolate, {error.toJs(isolate), toJs(isolate, call)}));
}

void Socket::update() {
  if (state_ != State::kOpen) return;
  const int events = (wantsToRead() ? UV_READABLE : 0) | (queue_.empty() ? 0 : UV_WRITABLE);
  watch(events);
  setActive(events != 0);
  if (awaitsDrain_ && queue_.empty() && !writeError_) soon(&Socket::emitDrain);
}

ListeningSocket::ListeningSocket(Network& network, ipc::Sockets::Socket socket)
    : Handle(network.realm), network_(network), socket_(std::move(socket)) {
  setActive(true);
  traceAsOpen();
}

void ListeningSocket::onReady(int /*events*/) {
  for (int i = 0; i < kMostAcceptsInTurn && isOpen(); i++) {
    auto accepted = network_.sockets.accept(*socket_);
    if (!accepted) {
      if (accepted.error().code == EAGAIN || accepted.error().code == ECONNABORTED) return startAccepting();
      watch(0);
      return emit(NetEvent::kError);
    }
    const double id = network_.handles.add(std::make_unique<Socket>(network_, std::move(*accepted)));
    emit(NetEvent::kConnection, v8::Number::New(realm_.isolate(), id));
  }
}

}  // namespace bulkhead::js

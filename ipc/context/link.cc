#include "ipc/context/link.h"

#include <capnp/rpc-twoparty.h>
#include <poll.h>
#include <unistd.h>

#include "ipc/base/spin_policy.h"
#include "ipc/context/socket_stream.h"

namespace bulkhead::ipc {
namespace {

/** Long enough for the supervisor to wake and answer. */
constexpr std::chrono::microseconds kWindow{60};

capnp::ReaderOptions readerOptions() { return {.traversalLimitInWords = 4 * kMaxReplyBytes / sizeof(capnp::word)}; }

}  // namespace

/** KJ's whole outside world is the one socket, so its event port is a plain `poll`. */
class Link::Connection final : kj::EventPort, SocketStream::Waker, kj::TaskSet::ErrorHandler {
 public:
  explicit Connection(int socket)
      : stream(socket, *this, {.maxMessageBytes = kMaxReplyBytes, .acceptDescriptors = true}), socket_(socket) {}

  ~Connection() noexcept override = default;

  bool wait() override {
    pollfd watch{.fd = socket_, .events = POLLIN, .revents = 0};
    // Reading goes on while a write is stuck, or two full sockets would wait for each other.
    if (stream.unsentMessages() > 0) watch.events |= POLLOUT;
    const bool found = answered_ && spinPolicy_.spinUntil(kWindow, [&] { return ::poll(&watch, 1, 0) != 0; });
    if (!found && ::poll(&watch, 1, -1) <= 0) return false;
    answered_ = true;
    if ((watch.revents & POLLOUT) != 0) stream.flush();
    if ((watch.revents & ~POLLOUT) != 0) poll();
    return false;
  }

  bool poll() override {
    if (reader_.get() != nullptr) reader_->fulfill();
    return false;
  }

  kj::EventLoop loop{*this};
  kj::WaitScope waitScope{loop};
  SocketStream stream;

 private:
  kj::Promise<void> whenReadable(bool /*drained*/) override {
    auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
    reader_ = kj::mv(fulfiller);
    return kj::mv(promise);
  }
  void wantWritable() override {}
  void ended(kj::StringPtr /*fault*/) override {
    if (socket_ >= 0) _exit(0);
  }
  void taskFailed(kj::Exception&& /*exception*/) override { std::abort(); }

  wire::Supervisor::Client bootstrap() {
    capnp::MallocMessageBuilder message(4);
    auto vat = message.initRoot<capnp::rpc::twoparty::VatId>();
    vat.setSide(capnp::rpc::twoparty::Side::SERVER);
    return rpc_.bootstrap(vat).castAs<wire::Supervisor>();
  }

  int socket_;
  SpinPolicy spinPolicy_;
  /** The first wait is for a job, which is not about to come. */
  bool answered_ = false;
  kj::Own<kj::PromiseFulfiller<void>> reader_;
  capnp::TwoPartyVatNetwork network_{stream, capnp::rpc::twoparty::Side::CLIENT, readerOptions()};
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc_ = capnp::makeRpcClient(network_);

 public:
  wire::Supervisor::Client supervisor = bootstrap();
  kj::TaskSet tasks{*this};
};

Link::Link(kj::AutoCloseFd socket, Vitals& vitals) : vitals_(vitals) { connect(kj::mv(socket)); }

Link::~Link() = default;

void Link::hangUp() {
  connection_.reset();
  socket_ = nullptr;
  unanswered_ = 0;
  receipt_ = 0;
}

void Link::connect(kj::AutoCloseFd socket) {
  socket_ = kj::mv(socket);
  connection_ = std::make_unique<Connection>(socket_);
}

wire::Supervisor::Client& Link::supervisor() { return connection_->supervisor; }

kj::WaitScope& Link::waitScope() { return connection_->waitScope; }

void Link::track(kj::Promise<void> answer) {
  unanswered_++;
  keep(answer.then([this] { unanswered_--; }));
  while (unanswered_ > kMaxCallsInFlight / 2) wait();
}

void Link::keep(kj::Promise<void> task) { connection_->tasks.add(kj::mv(task)); }

void Link::flush() {
  if (connection_->loop.isRunnable()) connection_->loop.run();
  while (connection_->stream.unsentMessages() > 0) {
    connection_->wait();
    connection_->loop.run();
  }
}

void Link::receive() {
  connection_->poll();
  flush();
}

void Link::wait() {
  if (!connection_->loop.isRunnable()) connection_->wait();
  flush();
}

std::vector<kj::AutoCloseFd> Link::takeDescriptors() { return connection_->stream.takeDescriptors(); }

}  // namespace bulkhead::ipc

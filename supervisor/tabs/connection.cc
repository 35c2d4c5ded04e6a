#include "supervisor/tabs/connection.h"

#include <capnp/rpc-twoparty.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include "ipc/context/socket_stream.h"
#include "supervisor/base/violation.h"
#include "supervisor/services/rpc/guard.h"
#include "supervisor/tabs/context_service.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {

/** After this many, other contexts get their turn. */
constexpr unsigned kCallsInOneTurn = 128;

class Connection::Impl final : ipc::SocketStream::Waker, ipc::SocketStream {
 public:
  Impl(kj::UnixEventPort& events, const Process& process, Context& context)
      : SocketStream(process.socket(), *this, {.maxMessageBytes = ipc::kMaxCallBytes, .acceptDescriptors = false}),
        events_(events),
        socket_(process.socket()),
        observer_(std::in_place, events, socket_, Observer::OBSERVE_READ),
        context_(context),
        network_(static_cast<SocketStream&>(*this), capnp::rpc::twoparty::Side::SERVER,
                 {.traversalLimitInWords = 2 * ipc::kMaxReplyBytes / sizeof(capnp::word)}),
        rpc_(capnp::makeRpcServer(
            network_, kj::heap<ContextService>(context, process.pid(), static_cast<SocketStream&>(*this), traffic,
                                               [this](const char* fault) { ended(fault); }))) {}

  ~Impl() noexcept override { ended_ = true; }

  bool hasUnreadInput() const {
    int bytes = 0;
    return !ended_ && (!isDrained_ || (ioctl(socket_, FIONREAD, &bytes) == 0 && bytes > 0));
  }

  Traffic traffic;

 private:
  using Observer = kj::UnixEventPort::FdObserver;

  kj::Promise<ReadResult> tryReadMessage(kj::ArrayPtr<kj::AutoCloseFd> fdSpace, capnp::ReaderOptions /*options*/,
                                         kj::ArrayPtr<capnp::word> scratch) override {
    if (ended_) return kj::NEVER_DONE;
    const auto readLater = [&](kj::Promise<void> turn) {
      callsInTurn_ = 0;
      return turn.then([=, this] { return tryReadMessage(fdSpace, {}, scratch); });
    };
    // Or it could make chores faster than they are done.
    if (context_.workload().hasChores()) return readLater(context_.workload().whenChoresDone());
    if (++callsInTurn_ > kCallsInOneTurn) return readLater(nextTurn());
    // The network's own options must let large replies out. What comes in is held to far less.
    const capnp::ReaderOptions options{.traversalLimitInWords = 4 * ipc::kMaxCallBytes / sizeof(capnp::word)};
    return SocketStream::tryReadMessage(fdSpace, options, scratch);
  }

  void inspectIncoming(capnp::MessageReader& message) override {
    guard_.admit(message);
    isDrained_ = false;
    const size_t waiting = context_.portTable().openCallsAllowed() + traffic.connecting;
    mostWaiting_ = std::max(mostWaiting_, waiting);
    // Every waiting call may be answered at once, while the context is too busy to read.
    require(guard_.unansweredCalls() + unsentMessages() <= mostWaiting_ + (4 * ipc::kMaxCallsInFlight),
            "it made calls without reading their answers");
  }

  void inspectOutgoing(kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>> segments) override {
    capnp::SegmentArrayMessageReader message(segments);
    if (const auto fault = guard_.observe(message)) ended(fault->c_str());
  }

  kj::Promise<void> whenReadable(bool drained) override {
    callsInTurn_ = 0;
    chargeBuffers();
    isDrained_ = drained;
    // It fails when the observer is replaced, and reading once more does no harm.
    return drained ? observer_->whenBecomesReadable().catch_([](kj::Exception&& /*replaced*/) {}) : nextTurn();
  }

  kj::Promise<void> nextTurn() { return events_.getTimer().afterDelay(0 * kj::NANOSECONDS); }

  void wantWritable() override {
    chargeBuffers();
    if (std::exchange(writing_, true)) return;
    // Only while a write is stuck, or each answer that the context reads would wake the supervisor.
    observer_.emplace(events_, socket_, Observer::OBSERVE_READ_WRITE);
    writer_ = writeRest().eagerlyEvaluate(nullptr);
  }

  kj::Promise<void> writeRest() {
    return observer_->whenBecomesWritable().then([this]() -> kj::Promise<void> {
      if (!flush()) return writeRest();
      writing_ = false;
      observer_.emplace(events_, socket_, Observer::OBSERVE_READ);
      chargeBuffers();
      return kj::READY_NOW;
    });
  }

  void chargeBuffers() {
    if (!ended_) context_.memory().setPendingBytes(heldBytes());
  }

  void ended(kj::StringPtr fault) override {
    if (std::exchange(ended_, true)) return;
    context_.onDisconnect(fault.size() == 0 ? "" : fmt::format("it broke the protocol: {:.200}", fault.cStr()));
  }

  kj::UnixEventPort& events_;
  int socket_;
  std::optional<Observer> observer_;
  Context& context_;
  Guard guard_;
  size_t mostWaiting_ = 0;
  unsigned callsInTurn_ = 0;
  bool ended_ = false;
  bool isDrained_ = false;
  bool writing_ = false;
  kj::Maybe<kj::Promise<void>> writer_;
  capnp::TwoPartyVatNetwork network_;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> rpc_;
};

Connection::Connection(const Process& process, Context& context)
    : impl_(std::make_unique<Impl>(context.tab().resources().events, process, context)) {}

Connection::~Connection() = default;

uint64_t Connection::callsServed() const { return impl_->traffic.calls; }

bool Connection::hasUnreadInput() const { return impl_->hasUnreadInput(); }

bool Connection::agreesWith(const ipc::Vitals& vitals) const {
  return impl_->traffic.calls == vitals.callsSent && impl_->traffic.answers == vitals.answersReceived;
}

}  // namespace bulkhead

#include "clients/cpp/core/host_values.h"
#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

/** A script that catches failures in a loop must not make the host keep them all. */
constexpr size_t kMostCauses = 256;

const std::string kModulesLabel = "the host's `modules`";
const std::string kFetchLabel = "the host's `fetch`";

uint32_t idOf(uint64_t ticket) { return static_cast<uint32_t>(ticket); }

}  // namespace

/** An import does not wait for room, nor does a call that a getter makes while another's arguments are written. */
double HostedSandbox::mostHostCalls() const { return spec_.bounds.hostCalls + 2; }

void HostedSandbox::onHostCall(Lock& lock, const Frame& frame) {
  const std::string* label = nullptr;
  if (frame.kind == Frame::kModuleCall) {
    if (hasLoadModule_ || !modules_.empty()) label = &kModulesLabel;
  } else if (frame.kind == Frame::kFetchCall) {
    if (hasFetch_) label = &kFetchLabel;
  } else if (const auto function = functions_.find(frame.name); function != functions_.end()) {
    label = &function->second.label;
  }
  if (label == nullptr) return violate("a call of something that the host does not supply");
  if (static_cast<double>(hostCalls_.size()) >= mostHostCalls()) return violate("more calls at once than it may");
  // An honest sandbox lets further calls wait once those in flight add up to the largest value.
  if (hostCallBytes_ > 3 * running_->bounds.maxValueBytes()) {
    return violate("more bytes in its calls at once than it may");
  }
  const uint64_t ticket = (uint64_t{++hostCallCount_} << 32) | frame.id;
  const bool isPromised = (frame.flags & Frame::kIsAsync) != 0;
  if (frame.id == 0 || !hostCalls_.emplace(frame.id, HostCall{ticket, label, isPromised, frame.value.size()}).second) {
    return violate("a call with an id that it cannot have");
  }
  hostCallBytes_ += frame.value.size();
  if (!isListening()) return;

  dispatch(lock, frame, ticket);
  defer(ticket);
}

void HostedSandbox::defer(uint64_t ticket) {
  HostCall* call = findHostCall(ticket);
  if (call == nullptr || std::exchange(call->isPromised, true)) return;
  send(HeldFrame({.kind = Frame::kHostPending, .id = idOf(ticket)}));
}

void HostedSandbox::dispatch(Lock& lock, const Frame& frame, uint64_t ticket) {
  const auto self = std::static_pointer_cast<HostedSandbox>(shared_from_this());
  Reply reply(self, ticket, running_->bounds.maxValueBytes(), running_->isBlocking);
  if (frame.kind == Frame::kHostCall) {
    const size_t index = functions_.find(frame.name)->second.index;
    outside(lock, [&, host = host_] { host->call(index, frame.value, std::move(reply)); });
  } else if (frame.kind == Frame::kFetchCall) {
    outside(lock, [&, host = host_] {
      std::optional<FetchRequest> request = decodeRequest(frame.value, reply.maxValueBytes());
      if (!request) return reply.unreadable("it is no request");
      host->fetch(std::move(*request), std::move(reply));
    });
  } else if (const auto module = modules_.find(frame.name); module != modules_.end()) {
    answer(ticket, {.kind = Frame::kHostReturn, .value = encodeModule(module->second)});
  } else if (hasLoadModule_) {
    outside(lock, [&, host = host_] { host->loadModule(frame.name, std::move(reply)); });
  } else {
    answer(ticket, {.kind = Frame::kHostReturn, .value = encodeModule(std::nullopt)});
  }
}

/** Null if it has been answered, or nothing waits for it any more. */
HostedSandbox::HostCall* HostedSandbox::findHostCall(uint64_t ticket) {
  const auto found = hostCalls_.find(idOf(ticket));
  return found != hostCalls_.end() && found->second.ticket == ticket && isListening() ? &found->second : nullptr;
}

void HostedSandbox::answer(uint64_t ticket, Frame frame) {
  if (findHostCall(ticket) == nullptr) return;
  // A script that does little but wait for its host neither sleeps for long, nor uses the CPU time that gets it looked
  // at.
  const auto now = Clock::now();
  if (now >= deadline_) return onDeadline();
  frame.id = idOf(ticket);
  hostCallBytes_ -= hostCalls_.extract(frame.id).mapped().bytes;
  send(HeldFrame(frame));
  outbox_.own();
  if (!hasDriver()) listenFrom(now);
}

void HostedSandbox::answerWithValue(uint64_t ticket, Bytes clone) {
  const Lock lock(mutex_);
  const HostCall* call = findHostCall(ticket);
  if (call == nullptr) return;
  const size_t most = running_->bounds.maxValueBytes();
  if (clone.size() <= most || call->label == &kModulesLabel) {
    return answer(ticket, {.kind = Frame::kHostReturn, .value = clone});
  }
  const std::string message = *call->label + " gave " + std::to_string(clone.size()) + " bytes, and the most is " +
                              std::to_string(most) + " (limits.valueBytes)";
  answer(ticket, {.kind = Frame::kHostThrow, .name = "RangeError", .text = message});
}

void HostedSandbox::answerWithError(uint64_t ticket, std::string_view name, std::optional<std::string_view> message,
                                    Cause cause) {
  // Declared first, and so destroyed with the lock free.
  Causes forgotten;
  const Lock lock(mutex_);
  const HostCall* call = findHostCall(ticket);
  if (call == nullptr) return;
  causes_.emplace_front(idOf(ticket), std::move(cause));
  if (causes_.size() > kMostCauses) {
    // The first ones stay, since the first failure is what Promise.all gives.
    forgotten.splice(forgotten.end(), causes_, std::next(causes_.begin(), kMostCauses / 2));
  }
  const std::string text = message ? std::string(*message) : *call->label + " failed";
  // As for any failure of the network: https://fetch.spec.whatwg.org/#dom-global-fetch
  if (!message && call->label == &kFetchLabel) name = "TypeError";
  answer(ticket, {.kind = Frame::kHostThrow, .name = name, .text = text});
}

std::shared_ptr<HostedSandbox> Reply::session() const {
  auto session = session_.lock();
  return session && !session->hub_->isInForkedChild() ? session : nullptr;
}

void Reply::defer() const {
  const auto to = session();
  if (!to) return;
  const std::scoped_lock lock(to->mutex_);
  to->defer(ticket_);
}

void Reply::value(Bytes clone) const {
  if (const auto to = session()) to->answerWithValue(ticket_, clone);
}

void Reply::module(std::optional<std::string_view> source) const { value(encodeModule(source)); }

void Reply::response(const FetchResponse& response) const { value(encodeResponse(response)); }

void Reply::fail(Cause cause) const {
  if (const auto to = session()) to->answerWithError(ticket_, "Error", std::nullopt, std::move(cause));
}

void Reply::fail(std::string_view name, std::string_view message, Cause cause) const {
  if (const auto to = session()) to->answerWithError(ticket_, name, message, std::move(cause));
}

void Reply::unreadable(std::string_view why) const {
  if (const auto to = session()) to->unreadable(why);
}

}  // namespace bulkhead::core

#include "clients/cpp/core/host_calls.h"

#include "clients/cpp/core/host_values.h"
#include "clients/cpp/core/hosted_sandbox.h"
#include "clients/cpp/core/weight.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

/** Each of these is passed by one value at most. docs/embedding.md states them. */
constexpr size_t kMostUnreadBytes = 16 * kMiB;
constexpr size_t kMostArgumentBytes = 64 * kMiB;
/** As a multiple of `hostCalls`. */
constexpr double kMostLateCalls = 4;
constexpr size_t kLargeAnswer = 256 * kKiB;
/** A script that catches failures in a loop must not make the host keep them all. */
constexpr size_t kMostCauses = 256;
constexpr size_t kMostCauseBytes = 16 * kMiB;

const std::string kModulesLabel = "the host's `modules`";
const std::string kFetchLabel = "the host's `fetch`";

uint32_t idOf(uint64_t ticket) { return static_cast<uint32_t>(ticket); }

}  // namespace

HostCalls::HostCalls(HostedSandbox& sandbox, SandboxOptions& options)
    : sandbox_(sandbox),
      host_(std::move(options.host)),
      modules_(std::move(options.modules)),
      hasLoadModule_(options.hasLoadModule),
      hasFetch_(options.hasFetch),
      hasLog_(options.hasLog) {
  for (size_t i = 0; const HostFunction& function : options.functions) {
    if (!functions_.emplace(function.name, Function{i++, "host." + function.name}).second) {
      throw std::invalid_argument("there are two host functions named \"" + function.name + "\"");
    }
  }
}

/** An import does not wait for room, nor does a call that a getter makes while another's arguments are written. */
double HostCalls::mostOfRunningCall() const { return sandbox_.spec_.bounds[Limit::kHostCalls] + 2; }

double HostCalls::mostInFlight() const {
  return mostOfRunningCall() + (kMostLateCalls * sandbox_.spec_.bounds[Limit::kHostCalls]);
}

bool HostCalls::anyOfRunningCall() const { return inFlight_.size() > lateCount_; }

void HostCalls::release(Lock& lock) {
  modules_.clear();
  waiting_.clear();
  if (host_) sandbox_.outside(lock, [host = std::move(host_)] {});
}

void HostCalls::log(Lock& lock, std::string_view level, std::string_view text) {
  if (hasLog_ && host_) sandbox_.outside(lock, [host = host_, level, text] { host->log(level, text); });
}

// Starting

/** Null if the host does not supply it. */
const std::string* HostCalls::labelOf(const Frame& frame) const {
  if (frame.kind == Frame::kModuleCall) return hasLoadModule_ || !modules_.empty() ? &kModulesLabel : nullptr;
  if (frame.kind == Frame::kFetchCall) return hasFetch_ ? &kFetchLabel : nullptr;
  const auto function = functions_.find(frame.name);
  return function == functions_.end() ? nullptr : &function->second.label;
}

void HostCalls::onFrame(Lock& lock, const Frame& frame) {
  const std::string* label = labelOf(frame);
  if (label == nullptr) return sandbox_.violate("a call of something that the host does not supply");
  if (static_cast<double>(inFlight_.size()) >= mostInFlight() ||
      static_cast<double>(inFlight_.size() - lateCount_) >= mostOfRunningCall()) {
    return sandbox_.violate("more calls at once than it may");
  }
  // An honest sandbox lets further calls wait once those in flight add up to twice the largest value.
  largestValue_ = std::max<size_t>(largestValue_, sandbox_.calls_.running()->bounds.maxValueBytes());
  if (sentBytes_ > 4 * largestValue_) return sandbox_.violate("more bytes in its calls at once than it may");
  const HostCall call{.ticket = (uint64_t{++count_} << 32) | frame.id,
                      .label = label,
                      .isPromised = (frame.flags & Frame::kIsAsync) != 0,
                      .sentBytes = frame.value.size()};
  if (frame.id == 0 || !inFlight_.emplace(frame.id, call).second) {
    return sandbox_.violate("a call with an id that it cannot have");
  }
  sentBytes_ += call.sentBytes;
  if (!sandbox_.isListening()) return;
  if (waiting_.empty() && answers_.empty() && hasRoomForAnswers() && hasRoomForArguments()) return start(lock, frame);
  waiting_.emplace_back(frame).own();
}

bool HostCalls::hasRoomForAnswers() const { return sandbox_.outbox_.bytes() < kMostUnreadBytes; }

bool HostCalls::hasRoomForArguments() const {
  const size_t most = std::max(kMostArgumentBytes, 4 * largestValue_);
  return weight_ - std::min(lateWeight_, most) < most;
}

bool HostCalls::step(Lock& lock) {
  if (!hasRoomForAnswers()) return false;
  if (!answers_.empty()) {
    Give give = std::move(answers_.front().give);
    answers_.pop_front();
    sandbox_.outside(lock, std::move(give));
    return true;
  }
  if (waiting_.empty() || !hasRoomForArguments()) return false;
  const HeldFrame frame = std::move(waiting_.front());
  waiting_.pop_front();
  sandbox_.calls_.clock().look(Clock::now());
  start(lock, frame.get());
  return true;
}

void HostCalls::start(Lock& lock, const Frame& frame) {
  HostCall& started = inFlight_.at(frame.id);
  started.arguments = frame.value;
  const uint64_t ticket = started.ticket;
  dispatch(lock, frame, ticket);

  HostCall* call = find(ticket);
  if (call == nullptr) return;
  // Only now, since most are answered at once, and then hold nothing.
  call->arguments.reset();
  call->weight = weigh(frame.value, largestValue_);
  if (const auto likely = likelyAnswers_.find(call->label); likely != likelyAnswers_.end()) {
    call->weight += likely->second;
  }
  weight_ += call->weight;
  if (call->isLate) lateWeight_ += call->weight;
  defer(ticket);
  CallClock& clock = sandbox_.calls_.clock();
  const auto now = Clock::now();
  clock.vouch(now);
  clock.pass(now);
  // An async function that has its answer ready gives it now, so that it counts before the next one is started.
  sandbox_.endTurn();
  if (!waiting_.empty()) sandbox_.notify();
}

void HostCalls::dispatch(Lock& lock, const Frame& frame, uint64_t ticket) {
  const Calls::Job& job = *sandbox_.calls_.running();
  Reply reply(std::static_pointer_cast<HostedSandbox>(sandbox_.shared_from_this()), ticket, job.bounds.maxValueBytes(),
              job.isBlocking);
  if (frame.kind == Frame::kHostCall) {
    const size_t index = functions_.find(frame.name)->second.index;
    sandbox_.outside(lock, [&, host = host_] { host->call(index, frame.value, std::move(reply)); });
  } else if (frame.kind == Frame::kFetchCall) {
    sandbox_.outside(lock, [&, host = host_] {
      std::optional<FetchRequest> request = decodeRequest(frame.value, reply.maxValueBytes());
      if (!request) return reply.unreadable("it is no request");
      host->fetch(std::move(*request), std::move(reply));
    });
  } else if (const auto module = modules_.find(frame.name); module != modules_.end()) {
    answer(ticket, {.kind = Frame::kHostReturn, .value = encodeModule(module->second)});
  } else if (hasLoadModule_) {
    sandbox_.outside(lock, [&, host = host_] { host->loadModule(frame.name, std::move(reply)); });
  } else {
    answer(ticket, {.kind = Frame::kHostReturn, .value = encodeModule(std::nullopt)});
  }
}

// Answering

/** Null if it has been answered, or the sandbox can take no answer any more. */
HostCalls::HostCall* HostCalls::find(uint64_t ticket) {
  const auto found = inFlight_.find(idOf(ticket));
  const bool isOpen = sandbox_.channel_ && !sandbox_.isEnding();
  return found != inFlight_.end() && found->second.ticket == ticket && isOpen ? &found->second : nullptr;
}

void HostCalls::defer(uint64_t ticket) {
  HostCall* call = find(ticket);
  if (call == nullptr || std::exchange(call->isPromised, true)) return;
  sandbox_.send(HeldFrame({.kind = Frame::kHostPending, .id = idOf(ticket)}));
}

bool HostCalls::hasRoomFor(uint64_t ticket) {
  const HostCall* call = find(ticket);
  return call != nullptr && (call->arguments || (answers_.empty() && hasRoomForAnswers()));
}

void HostCalls::awaitRoom(uint64_t ticket, Give& give) {
  const HostCall* call = find(ticket);
  if (call == nullptr) return;
  if (call->isLate) return dropAnswer(ticket);
  answers_.emplace_back(ticket, std::move(give));
  sandbox_.notify();
}

/** Or else an idle sandbox would pin any amount of the host's memory, and its next call would have to read it all. */
void HostCalls::dropAnswer(uint64_t ticket) {
  answer(ticket, {.kind = Frame::kHostThrow,
                  .name = "AbortError",
                  .text = "the host had no room for this answer, and the call that asked for it is over"});
}

void HostCalls::answer(uint64_t ticket, Frame frame) {
  const HostCall* call = find(ticket);
  if (call == nullptr) return;
  const auto now = Clock::now();
  if (sandbox_.isListening()) {
    CallClock& clock = sandbox_.calls_.clock();
    clock.vouch(now);
    call->arguments ? clock.pass(now) : clock.look(now);
    // A script that does little but wait for its host neither sleeps for long, nor uses the CPU time that gets it
    // looked at.
    if (!sandbox_.calls_.checkDeadline()) return;
  }
  frame.id = idOf(ticket);
  sentBytes_ -= call->sentBytes;
  weight_ -= call->weight;
  if (call->isLate) {
    lateCount_--;
    lateWeight_ -= call->weight;
  }
  inFlight_.erase(frame.id);
  sandbox_.send(HeldFrame(frame));
  sandbox_.outbox_.own();
  if (!waiting_.empty()) {
    sandbox_.notify();
  } else if (!sandbox_.hasDriver()) {
    sandbox_.listenFrom(now);
  }
}

/** An answer's size is known only once the host has made it, so all there is to go by is the function's earlier ones.
 */
void HostCalls::noteAnswer(const HostCall& call, size_t bytes) {
  if (bytes < kLargeAnswer && !likelyAnswers_.contains(call.label)) return;
  size_t& likely = likelyAnswers_[call.label];
  likely = std::max(bytes, likely / 2);
  if (likely < kLargeAnswer) likelyAnswers_.erase(call.label);
}

void HostCalls::answerWithValue(uint64_t ticket, Bytes clone, size_t maxBytes) {
  const HostCall* call = find(ticket);
  if (call == nullptr) return;
  noteAnswer(*call, clone.size());
  if (clone.size() <= maxBytes || call->label == &kModulesLabel) {
    return answer(ticket, {.kind = Frame::kHostReturn, .value = clone});
  }
  const std::string message = *call->label + " gave " + std::to_string(clone.size()) + " bytes, and the most is " +
                              std::to_string(maxBytes) + " (limits.valueBytes)";
  answer(ticket, {.kind = Frame::kHostThrow, .name = "RangeError", .text = message});
}

HostCalls::Remains HostCalls::answerWithError(uint64_t ticket, std::string_view name,
                                              std::optional<std::string_view> message, Bytes fields, Cause& cause) {
  const HostCall* call = find(ticket);
  if (call == nullptr) return {};
  Remains forgotten;
  if (cause && sandbox_.calls_.running() != nullptr) {
    const size_t weight = call->arguments ? weigh(*call->arguments, largestValue_) : call->weight;
    forgotten = keepCause({idOf(ticket), std::move(cause), weight});
  }
  const std::string text = message ? std::string(*message) : *call->label + " failed";
  // As for any failure of the network: https://fetch.spec.whatwg.org/#dom-global-fetch
  if (!message && call->label == &kFetchLabel) name = "TypeError";
  answer(ticket, {.kind = Frame::kHostThrow, .name = name, .text = text, .value = fields});
  return forgotten;
}

HostCalls::Remains HostCalls::keepCause(KeptCause cause) {
  causesWeight_ += cause.weight;
  causes_.push_front(std::move(cause));
  Remains forgotten;
  while (causes_.size() > kMostCauses || (causes_.size() > 1 && causesWeight_ > kMostCauseBytes)) {
    // The first ones stay, since the first failure is what Promise.all gives.
    const auto middle = std::next(causes_.begin(), std::ssize(causes_) / 2);
    causesWeight_ -= middle->weight;
    forgotten.causes.splice(forgotten.causes.end(), causes_, middle);
  }
  return forgotten;
}

Cause HostCalls::causeOf(uint32_t id) const {
  const auto found = std::ranges::find(causes_, id, &KeptCause::id);
  return found == causes_.end() ? nullptr : found->cause;
}

HostCalls::Remains HostCalls::onCallOver(bool hasFailed) {
  causesWeight_ = 0;
  Remains remains{std::exchange(causes_, {}), std::exchange(answers_, {})};
  if (inFlight_.empty()) return remains;
  for (auto& [id, call] : inFlight_) call.isLate = true;
  lateCount_ = inFlight_.size();
  lateWeight_ = weight_;
  for (const WaitingAnswer& waiting : remains.answers) dropAnswer(waiting.ticket);
  if (!hasFailed) return remains;
  for (const HeldFrame& frame : std::exchange(waiting_, {})) {
    answer(inFlight_.at(frame.get().id).ticket, {.kind = Frame::kHostThrow,
                                                 .name = "AbortError",
                                                 .text = "the call failed before this host call had its turn"});
  }
  return remains;
}

}  // namespace bulkhead::core

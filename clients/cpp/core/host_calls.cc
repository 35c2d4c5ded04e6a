#include "clients/cpp/core/host_calls.h"

#include "clients/cpp/core/host_values.h"
#include "clients/cpp/core/hosted_sandbox.h"
#include "clients/cpp/core/weight.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

/** Each of these is passed by one value at most. docs/embedding.md states them. */
constexpr size_t kMostUnreadBytes = 16 * kMiB;
constexpr size_t kBudgetBytes = 64 * kMiB;
constexpr size_t kLargeAnswer = 256 * kKiB;
/** A script that catches failures in a loop must not make the host keep them all. */
constexpr size_t kMostCauses = 256;
constexpr size_t kMostCauseBytes = 16 * kMiB;

const std::string kModulesLabel = "the host's `modules`";
const std::string kFetchLabel = "the host's `fetch`";
const std::string kFunctionLabel = "a function of the host's";
const std::string kStreamLabel = "a stream of the host's";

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
    std::string name = function.name;
    std::ranges::replace(name, '\0', '.');
    if (!functions_.emplace(function.name, Function{i++, "host." + name}).second) {
      throw std::invalid_argument("there are two host functions named \"" + name + "\"");
    }
  }
}

/** An import does not wait for room, nor does a call that a getter makes while another's arguments are written. */
double HostCalls::mostOfLeadCall() const { return sandbox_.spec_.bounds[Limit::kHostCalls] + 2; }

double HostCalls::mostInFlight() const {
  return mostOfLeadCall() + (ipc::kMostLateCalls * sandbox_.spec_.bounds[Limit::kHostCalls]);
}

bool HostCalls::anyOfLeadCall() const { return inFlight_.size() > lateCount_; }

void HostCalls::release(Lock& lock) {
  modules_.clear();
  waiting_.clear();
  if (!host_) return;
  sandbox_.outside(lock, [host = std::move(host_), life = life_, inFlight = std::exchange(inFlight_, {}),
                          answers = std::exchange(answers_, {}), causes = std::exchange(causes_, {})] mutable {
    life.request_stop();
    host->end();
  });
}

void HostCalls::log(Lock& lock, uint32_t tag, std::string_view level, std::string_view text) {
  if (hasLog_ && host_) sandbox_.outside(lock, [host = host_, tag, level, text] { host->log(tag, level, text); });
}

// Giving up

void HostCalls::onRelease(const Frame& frame) {
  // A script must not be able to cut a host function short at a moment of its choosing.
  if (const auto call = inFlight_.find(frame.id); call != inFlight_.end() && call->second.label == &kFetchLabel)
    abandon(call->second);
  for (Bytes rest = frame.value; rest.size() >= sizeof(uint32_t); rest = rest.subspan(sizeof(uint32_t))) {
    uint32_t link = 0;
    std::memcpy(&link, rest.data(), sizeof link);
    const Links::Lent* lent = sandbox_.links_.find(link);
    if (lent == nullptr) return sandbox_.violate("the release of something that it does not have");
    // A stream may never give the chunk that it has been asked for.
    if (HostCall* pull = find(lent->pullTicket)) abandon(*pull);
    answer(lent->pullTicket, {.kind = Frame::kHostThrow, .name = "AbortError", .text = "the stream was cancelled"});
    sandbox_.links_.takeBack(link);
  }
}

void HostCalls::abandon(HostCall& call) {
  call.isAbandoned = true;
  if (call.onAbandoned) notices_.emplace_back(std::exchange(call.onAbandoned, nullptr), true);
}

void HostCalls::watchForAbandoning(uint64_t ticket, Give& onAbandoned) {
  HostCall* call = find(ticket);
  if (call == nullptr) return;
  std::swap(call->onAbandoned, onAbandoned);
  if (!call->isAbandoned) return;
  abandon(*call);
  sandbox_.notify();
}

std::stop_token HostCalls::signalOf(uint32_t call) {
  if (const auto signal = sandbox_.calls_.signalOf(call)) return *signal;
  if (call != 0 || !host_) return {};
  if (!life_.stop_possible()) life_ = std::stop_source();
  return life_.get_token();
}

bool HostCalls::isQuiet() const { return notices_.empty() && (!sandbox_.links_.hasReturned() || !waiting_.empty()); }

bool HostCalls::stepAside(Lock& lock) {
  if (!notices_.empty()) {
    Notice notice = std::move(notices_.front());
    notices_.pop_front();
    sandbox_.outside(lock, [notice = std::move(notice)] mutable {
      if (notice.isDue) notice.give();
    });
    return true;
  }
  // A call of a function may still be waiting.
  const std::optional<uint32_t> link = sandbox_.links_.takeReturned(/*functionsToo=*/waiting_.empty());
  if (link && host_) sandbox_.outside(lock, [host = host_, link] { host->release(*link); });
  return link.has_value();
}

// Starting

/** Null if the host does not supply it. */
const std::string* HostCalls::labelOf(const Frame& frame) {
  if (frame.kind == Frame::kModuleCall) return hasLoadModule_ || !modules_.empty() ? &kModulesLabel : nullptr;
  if (frame.kind == Frame::kFetchCall) return hasFetch_ ? &kFetchLabel : nullptr;
  if (frame.kind == Frame::kHostCall) {
    const auto function = functions_.find(frame.name);
    return function == functions_.end() ? nullptr : &function->second.label;
  }
  const Links::Lent* lent = sandbox_.links_.find(frame.target);
  if (lent == nullptr || lent->isStream != (frame.kind == Frame::kHostPull)) return nullptr;
  return lent->isStream ? &kStreamLabel : &kFunctionLabel;
}

/** False if it is a violation. */
bool HostCalls::admit(const Frame& frame) {
  const auto violate = [this](std::string_view what) {
    sandbox_.violate(what);
    return false;
  };
  const std::string* label = labelOf(frame);
  if (label == nullptr) return violate("a call of something that the host does not supply");
  const uint64_t ticket = (uint64_t{++count_} << 32) | frame.id;
  const bool isPull = frame.kind == Frame::kHostPull;
  if (isPull) {
    const uint64_t earlier = std::exchange(sandbox_.links_.find(frame.target)->pullTicket, ticket);
    if (find(earlier) != nullptr || frame.value.size() > kKiB) return violate("a read of a stream that is not due");
  } else if (const size_t count = inFlight_.size() - pulls_;
             static_cast<double>(count) >= mostInFlight() ||
             (!sandbox_.isLive() && static_cast<double>(count - std::min(count, lateCount_)) >= mostOfLeadCall())) {
    return violate("more calls at once than it may");
  }
  // An honest sandbox lets further calls wait once those in flight add up to twice the largest value.
  largestValue_ = std::max(largestValue_, sandbox_.calls_.largestValue());
  if (sentBytes_ > 4 * largestValue_) return violate("more bytes in its calls at once than it may");
  if (!sandbox_.links_.borrow(frame)) return violate("more functions and streams than it may");
  HostCall call{.ticket = ticket,
                .label = label,
                .isPromised = (frame.flags & Frame::kIsAsync) != 0,
                .call = sandbox_.calls_.callerOf(frame.call).id,
                .isPull = isPull,
                .sentBytes = isPull ? 0 : frame.value.size()};
  const auto [place, isNew] = inFlight_.try_emplace(frame.id, std::move(call));
  if (frame.id == 0 || !isNew) return violate("a call with an id that it cannot have");
  sentBytes_ += place->second.sentBytes;
  if (isPull) pulls_++;
  return true;
}

void HostCalls::onFrame(Lock& lock, const Frame& frame) {
  if (sandbox_.isEnding() && !host_) return;
  if (!admit(frame) || !sandbox_.isListening()) return;
  // Those that run may be waiting for a chunk.
  const bool isPull = frame.kind == Frame::kHostPull;
  if (answers_.empty() && hasRoomForAnswers() && (isPull || (waiting_.empty() && hasRoomForArguments())))
    return start(lock, frame);
  waiting_.emplace(isPull ? waiting_.begin() : waiting_.end(), frame)->own();
}

bool HostCalls::hasRoomForAnswers() const { return sandbox_.outbox_.bytes() < kMostUnreadBytes; }

bool HostCalls::hasRoomForArguments() const {
  const size_t most = std::max(kBudgetBytes, 4 * largestValue_);
  const size_t running = weight_ - std::min(lateWeight_, most);
  return running == 0 || running + sandbox_.links_.weight() < most;
}

bool HostCalls::step(Lock& lock) {
  if (!hasRoomForAnswers()) return false;
  if (!answers_.empty()) {
    Give give = std::move(answers_.front().give);
    answers_.pop_front();
    sandbox_.outside(lock, std::move(give));
    return true;
  }
  if (waiting_.empty() || (waiting_.front().get().kind != Frame::kHostPull && !hasRoomForArguments())) return false;
  const HeldFrame frame = std::move(waiting_.front());
  waiting_.pop_front();
  if (CallClock* clock = sandbox_.calls_.clockOf(frame.get().call)) clock->look(Clock::now());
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
  if (CallClock* clock = sandbox_.calls_.clockOf(frame.call)) {
    const auto now = Clock::now();
    clock->vouch(now);
    clock->pass(now);
  }
  // An async function that has its answer ready gives it now, so that it counts before the next one is started.
  sandbox_.endTurn();
  if (!waiting_.empty()) sandbox_.notify();
}

void HostCalls::dispatch(Lock& lock, const Frame& frame, uint64_t ticket) {
  Reply reply(std::static_pointer_cast<HostedSandbox>(sandbox_.shared_from_this()), ticket,
              sandbox_.calls_.callerOf(frame.call));
  if (frame.kind != Frame::kModuleCall) {
    Callee callee{.kind = Callee::kFetch};
    if (frame.kind == Frame::kHostCall)
      callee = {Callee::kFunction, static_cast<uint32_t>(functions_.find(frame.name)->second.index)};
    if (frame.kind == Frame::kLinkCall) callee = {Callee::kLentFunction, frame.target};
    if (frame.kind == Frame::kHostPull) callee = {Callee::kLentStream, frame.target};
    sandbox_.outside(lock, [&, host = host_, bounds = sandbox_.calls_.boundsOf(frame.call)] {
      Incoming arguments = receive(sandbox_, frame.value, linksOf(frame), bounds);
      host->call(callee, arguments, std::move(reply));
    });
    return;
  }
  sandbox_.links_.drop(linksOf(frame));
  if (const auto module = modules_.find(frame.name); module != modules_.end()) {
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

std::optional<uint32_t> HostCalls::blockedOn(uint64_t ticket) {
  const HostCall* call = find(ticket);
  if (call == nullptr) return std::nullopt;
  return call->isPromised ? 0 : idOf(ticket);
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
  HostCall* call = find(ticket);
  if (call == nullptr) return;
  const auto now = Clock::now();
  if (CallClock* clock = sandbox_.isListening() ? sandbox_.calls_.clockOf(call->call) : nullptr) {
    clock->vouch(now);
    call->arguments ? clock->pass(now) : clock->look(now);
    // A script that does little but wait for its host neither sleeps for long, nor uses the CPU time that gets it
    // looked at.
    sandbox_.calls_.checkDeadlineOf(call->call);
    if (sandbox_.isEnding()) return;
  }
  frame.id = idOf(ticket);
  sentBytes_ -= call->sentBytes;
  weight_ -= call->weight;
  if (call->isLate) {
    lateCount_--;
    lateWeight_ -= call->weight;
  }
  if (call->isPull) {
    pulls_--;
    waiting_.remove_if([&](const HeldFrame& waiting) { return waiting.get().id == frame.id; });
  }
  if (call->onAbandoned) notices_.emplace_back(std::move(call->onAbandoned), false);
  inFlight_.erase(frame.id);
  sandbox_.send(HeldFrame(frame));
  sandbox_.outbox_.own();
  if (!waiting_.empty() || !notices_.empty()) {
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

void HostCalls::answerWithValue(uint64_t ticket, const Outgoing& value, size_t maxBytes) {
  const HostCall* call = find(ticket);
  std::optional<std::string> refusal = sandbox_.links_.lend(value.loans);
  if (call != nullptr) noteAnswer(*call, value.clone.size());
  if (call != nullptr && value.clone.size() > maxBytes && call->label != &kModulesLabel) {
    refusal = *call->label + " gave " + std::to_string(value.clone.size()) + " bytes, and the most is " +
              std::to_string(maxBytes) + " (limits.valueBytes)";
  }
  if (call != nullptr && !refusal) {
    return answer(ticket, {.kind = Frame::kHostReturn,
                           .flags = value.loans ? uint8_t{Frame::kHasLinks} : uint8_t{0},
                           .value = value.clone});
  }
  if (refusal) answer(ticket, {.kind = Frame::kHostThrow, .name = "RangeError", .text = *refusal});
  sandbox_.links_.takeBack(value.loans);
  if (value.loans) sandbox_.notify();
}

HostCalls::Remains HostCalls::answerWithError(uint64_t ticket, std::string_view name,
                                              std::optional<std::string_view> message, Bytes fields, Cause& cause) {
  const HostCall* call = find(ticket);
  if (call == nullptr) return {};
  Remains forgotten;
  if (const uint32_t caller = sandbox_.calls_.callerOf(call->call).id; cause && caller != 0) {
    const size_t weight = call->arguments ? weigh(*call->arguments, largestValue_) : call->weight;
    forgotten = keepCause({idOf(ticket), caller, std::move(cause), weight});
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

HostCalls::Remains HostCalls::onCallOver(const CallEnd& end) {
  Remains remains;
  for (auto kept = causes_.begin(); kept != causes_.end();) {
    const auto cause = kept++;
    if (cause->call != end.id) continue;
    causesWeight_ -= cause->weight;
    remains.causes.splice(remains.causes.end(), causes_, cause);
  }
  if (end.wasLead) remains.answers = std::exchange(answers_, {});
  if (inFlight_.empty()) return remains;
  if (end.wasInterrupted) {
    for (auto& [id, call] : inFlight_) {
      if (call.call == end.id) abandon(call);
    }
  }
  if (end.wasLead) {
    // One that reads a stream serves later calls too, and its chunk must not be lost.
    for (auto& [id, call] : inFlight_) call.isLate = !call.isPull;
    lateCount_ = inFlight_.size() - pulls_;
    lateWeight_ = 0;
    for (const auto& [id, call] : inFlight_) lateWeight_ += call.isLate ? call.weight : 0;
    for (auto next = remains.answers.begin(); next != remains.answers.end();) {
      const auto waiting = next++;
      const HostCall* call = find(waiting->ticket);
      call != nullptr && call->isPull ? answers_.splice(answers_.end(), remains.answers, waiting)
                                      : dropAnswer(waiting->ticket);
    }
  }
  if (end.hasFailed)
    dropWaiting([&](const HostCall& call) { return !call.isPull && (end.wasLead || call.call == end.id); });
  return remains;
}

void HostCalls::dropWaiting(const std::function<bool(const HostCall&)>& matches) {
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto frame = next++;
    const HostCall& call = inFlight_.at(frame->get().id);
    if (!matches(call)) continue;
    sandbox_.links_.drop(linksOf(frame->get()));
    waiting_.erase(frame);
    answer(call.ticket, {.kind = Frame::kHostThrow,
                         .name = "AbortError",
                         .text = "the call failed before this host call had its turn"});
  }
}

}  // namespace bulkhead::core

// How a `Guest` times and interrupts calls. None of it is relied on: the supervisor stops a sandbox that does
// otherwise.
#include "ipc/context/link.h"
#include "ipc/context/protocol.h"
#include "js-api/embedding/call_scope.h"
#include "js-api/errors/errors.h"
#include "js-api/hosted/guest.h"

namespace bulkhead::js {
namespace {

using namespace std::chrono_literals;
using ipc::Frame;
using Place = Interrupter::Place;

/** About how much CPU time lies between two samples. */
constexpr Duration kTick = 4ms;

}  // namespace

// Timing, in a live sandbox. The time goes to the scope that a task begins in. Its microtasks may be of other scopes,
// which only the samples show that the supervisor asks for at each tick.

void Guest::startTiming(const Frame& configuration) {
  const auto toDuration = [](float milliseconds) {
    return std::chrono::duration_cast<Duration>(Milliseconds(milliseconds));
  };
  stopwatch_.emplace();
  const Duration eachSecond = configuration.cpuMs > 0 ? toDuration(configuration.cpuMs) : ipc::kUsualBackgroundCpu;
  background_ = {.eachSecond = eachSecond,
                 .blockLimit = toDuration(configuration.blockMs),
                 .left = eachSecond,
                 .at = Clock::now()};
  hearOfScopes();
}

void Guest::hearOfScopes() {
  CallScope::onEnter = [](v8::Isolate* isolate, uint32_t scope) {
    auto& guest = static_cast<Guest&>(Realm::of(isolate).embedding());
    guest.switchTo(scope);
    guest.interrupter_.enter(scope);
  };
}

void Guest::switchTo(uint32_t scope) {
  if (!stopwatch_ || (payer_ == kNobody && scope == kNobody)) return;
  charge(std::exchange(payer_, scope), stopwatch_->lap(realm_.surroundings().vitals()));
  paysForTimer_ = isAtTimers_();
}

void Guest::sample(uint32_t scope) {
  const ipc::Vitals& vitals = realm_.surroundings().vitals();
  const Duration time = stopwatch_->lap(vitals);
  paysForTimer_ = isAtTimers_();
  const bool isLongTask = std::exchange(sampledTurn_, vitals.turns) == vitals.turns;
  if (std::exchange(payer_, scope) == scope) return charge(scope, time);
  // Nothing says when it changed, and one sample could be chance.
  if (isLongTask) charge(scope, std::min(time, kTick));
}

void Guest::charge(uint32_t scope, Duration time) {
  if (scope == kNobody || interrupter_.isStopped(scope)) return;
  const uint64_t turn = realm_.surroundings().vitals().turns;
  blocked_ = time + (std::exchange(blockedTurn_, turn) == turn ? blocked_ : 0ms);
  OpenCall* call = inScope(scope);
  if (call == nullptr) {
    // A stream reads ahead between the calls that take its chunks.
    if (!streamsOfScope_.contains(scope)) chargeBackground(borrow(time) ? 0ms : time);
    return;
  }
  call->spent += time;
  if (call->cpuLimit > 0ms && call->spent > call->cpuLimit) return interrupt(*call, ipc::Reason::kCpu);
  if (call->blockLimit > 0ms && blocked_ > call->blockLimit) interrupt(*call, ipc::Reason::kBlocked);
}

/**
 * An open call may have caused the message, the I/O or the settled promise that has woken an earlier call's code, and
 * nothing says whether it has. So neither is blamed for as long as the open calls have time left.
 */
bool Guest::borrow(Duration time) {
  if (paysForTimer_) return false;
  for (auto& [id, call] : calls_) {
    if (std::holds_alternative<Interruption>(call.answer)) continue;
    if (call.cpuLimit > 0ms && call.spent + call.lent >= call.cpuLimit) continue;
    call.lent += time;
    return true;
  }
  return false;
}

void Guest::chargeBackground(Duration time) {
  auto& [eachSecond, blockLimit, left, at, isOver] = background_;
  const auto now = Clock::now();
  const double seconds = std::min(std::chrono::duration<double>(now - std::exchange(at, now)).count(), 1.0);
  left = std::min(left + std::chrono::duration_cast<Duration>(eachSecond * seconds), eachSecond) - time;
  const bool isBlocked = blockLimit > 0ms && blocked_ > blockLimit;
  if ((left >= 0ms && !isBlocked) || line_.isSending() || std::exchange(isOver, true)) return;
  line_.send({.kind = Frame::kInterrupted,
              .id = std::to_underlying(isBlocked ? ipc::Reason::kBlocked : ipc::Reason::kCpu),
              .text = currentStack(realm_.isolate())});
}

// Interrupting

bool Guest::checkCalls() {
  if (!line_.isConnected() || isInterrupting) return false;
  const uint32_t scope = CallScope::current(realm_.isolate());
  const Place place = interrupter_.place();
  // A loop of `await`s is mostly found there, where nothing says whose it is.
  if (place == Place::kAmongMicrotasks && scope == 0) return true;
  if (stopwatch_) place == Place::kOutside ? switchTo(kNobody) : sample(scope);
  if (const uint32_t overrun = realm_.surroundings().vitals().overrunCall.exchange(0); overrun != 0) interrupt(overrun);
  takeInterruptions();
  if (place == Place::kOutside) return false;
  // The task that is running may be long, and is none of these calls' business.
  for (const uint32_t id : isLive_ && !line_.isSending() ? answered_ : std::vector<uint32_t>()) {
    const OpenCall* call = withId(id);
    if (call != nullptr && call->hasFailed() && call->scope != scope) sendAnswer(id);
  }
  return chase(scope, place);
}

void Guest::takeInterruptions() {
  if (!line_.isConnected()) return;
  for (const uint32_t id : line_.channel().takeCallsToInterrupt()) interrupt(id);
}

void Guest::interrupt(uint32_t id) {
  if (OpenCall* call = withId(id)) return interrupt(*call, ipc::Reason::kCompleted);
  // The host asks again, by when a frame that is half written will be out.
  if (!isLive_ || interrupter_.isStopped(id) || line_.isSending()) return;
  const auto isThatCall = [id](const HostLine::Deferred& it) { return it.frame().isCall() && it.frame().call == id; };
  const bool isAhead = ((id - lastBegun_ - 1) & ipc::kLargestCall) < ipc::kLargestCall / 2;
  if (!isAhead && std::ranges::none_of(line_.deferred(), isThatCall)) return;
  // It waits behind a long task, and will be discarded when its turn comes.
  interrupter_.stop(id);
  line_.send({.kind = Frame::kInterrupted, .call = id});
}

void Guest::interrupt(OpenCall& call, ipc::Reason reason) {
  if (call.hasFailed()) return;
  const bool isRunning = CallScope::current(realm_.isolate()) == call.scope;
  setAnswer(call, Interruption{.reason = reason, .stack = isRunning ? currentStack(realm_.isolate()) : ""});
  stopScope(call.scope);
  workersToEnd_.append_range(call.workers);
}

void Guest::stopScope(uint32_t scope) {
  interrupter_.stop(scope);
  hearOfScopes();
  if (scope != 0) toCancel_.push_back(scope);
}

/** Terminates the running task if that is due. True if it is, and this is not the moment. */
bool Guest::chase(uint32_t scope, Place place) {
  if (interrupter_.isStopped(scope)) {
    if (place != Place::kInScript && interrupter_.isPatient()) return true;
    interrupter_.terminate(scope);
    return false;
  }
  // Unless the sandbox is live, the answer has to wait for this task, which is another's and may well be short.
  const auto isInterrupted = [this](uint32_t id) { return std::holds_alternative<Interruption>(calls_.at(id).answer); };
  const auto waiting = std::ranges::find_if(answered_, isInterrupted);
  if (isLive_ || waiting == answered_.end()) return false;
  if (interrupter_.isPatient()) return true;
  auto& interruption = std::get<Interruption>(calls_.at(*waiting).answer);
  interruption.stack = currentStack(realm_.isolate());
  interruption.wasLeftover = scope != 0;
  stopScope(scope);
  interrupter_.terminate(scope);
  return false;
}

void Guest::recover() {
  recoverAbove(0);
  if (isLive_) sendAnswers();
}

void Guest::recoverAbove(uint32_t outerScope) {
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope handles(isolate);
  interrupter_.recover();
  CallScope::set(isolate, 0);
  std::array<Value, 1> outer{v8::Integer::NewFromUnsigned(isolate, outerScope)};
  call(Handler::kUnwind, outer);
}

void Guest::cancelStopped() {
  v8::Isolate* isolate = realm_.isolate();
  ipc::Link& link = realm_.surroundings().link();
  for (const uint64_t port : std::exchange(workersToEnd_, {})) {
    auto request = link.supervisor().terminateRequest(ipc::sizeHint());
    request.setPort(port);
    link.tell(kj::mv(request));
  }
  while (!toCancel_.empty()) {
    const v8::HandleScope handles(isolate);
    std::array<Value, 1> scope{v8::Integer::NewFromUnsigned(isolate, toCancel_.back())};
    toCancel_.pop_back();
    runTask(Handler::kCancel, scope, 0);
  }
}

}  // namespace bulkhead::js

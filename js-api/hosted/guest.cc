#include "js-api/hosted/guest.h"

#include <numeric>

#include "ipc/ports/ports.h"
#include "js-api/embedding/call_scope.h"
#include "js-api/real_node.h"

namespace bulkhead::js {
namespace {

using ipc::Frame;

/** Frames are taken in up to this size at once, so that large ones do not pile up unread. */
constexpr size_t kBatchBytes = 256 * kKiB;

/** Catching up for less than this is not worth a trip to the host, and counts as the call's own time. */
constexpr std::chrono::milliseconds kLongCatchUp{1};

/** The id of a call that no host makes. */
constexpr uint32_t kRehearsal = ipc::kLargestCall + 1;

bool isAnswer(const Frame& frame) { return frame.kind >= Frame::kHostReturn && frame.kind <= Frame::kHostPending; }

Duration toLimit(float milliseconds) { return std::chrono::duration_cast<Duration>(Milliseconds(milliseconds)); }

Frame withLinks(Frame frame, const std::optional<Guest::Links>& links) {
  if (!links) return frame;
  frame.flags |= Frame::kHasLinks;
  frame.firstLink = links->first;
  frame.linkCount = links->count;
  return frame;
}

}  // namespace

Value joinHost(Realm& realm, wire::Job::Reader job) {
  v8::Isolate* isolate = realm.isolate();
  v8::EscapableHandleScope scope(isolate);
  return scope.Escape(
      realm
          .call(Hook::kBecomeSandbox,
                {v8::Integer::New(isolate, std::to_underlying(job.getRole())), toJs(isolate, job.getCwd().cStr()),
                 v8::Integer::New(isolate, job.getCores()), v8::Boolean::New(isolate, job.getSharesModules()),
                 v8::Boolean::New(isolate, job.getSharesFetch())})
          .ToLocalChecked());
}

Guest::Guest(Realm& realm)
    : realm_(realm), line_(realm, [this](const Frame& frame) {
        if (frame.kind == Frame::kHostReturn || frame.kind == Frame::kHostThrow) room_.remove(frame.id);
      }) {
  realm.embed(*this);
}

void Guest::connect(ipc::Channel channel, wire::Job::Reader job) {
  line_.connect(std::move(channel));
  isProgram_ = job.getRole() == wire::Role::TAB;
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope scope(isolate);
  const Value handlers = joinHost(realm_, job);
  if (!handlers_[0].IsEmpty()) return;
  for (size_t i = 0; const Value handler : elementsOf(isolate, handlers))
    handlers_.at(i++).Reset(isolate, handler.As<v8::Function>());
}

void Guest::awaitConfiguration(std::function<bool()> isAtTimers) {
  const Frame frame = line_.awaitFrame();
  isLive_ = (frame.flags & Frame::kIsLive) != 0;
  maxValueBytes_ = frame.size;
  longestLog_ = frame.longestLog;
  room_ = HostCallRoom(frame.id);
  receive(frame);
  if (!isLive_ || isProgram_) return;
  life_.set(true);
  isAtTimers_ = std::move(isAtTimers);
  startTiming(frame);
}

void Guest::prepareToFreeze() {
  const v8::HandleScope scope(realm_.isolate());
  std::array<Value, 1> warmsCells{v8::Boolean::New(realm_.isolate(), expectsCells_)};
  runTask(Handler::kPrepareToFreeze, warmsCells, 0);
  realm_.surroundings().ports().flush();
}

void Guest::hangUp() {
  line_.hangUp();
  calls_.clear();
  streams_.clear();
  streamsOfScope_.clear();
  lead_ = 0;
  setAwaitsHost(false);
  hasBeenCalled_ = hasWorkers_ = false;
}

// Beginning calls

bool Guest::beginCall(const Backlog& backlog) {
  // One for a stream may have come while the last call's answer was on its way.
  std::optional<HostLine::Deferred> early;
  if (!line_.deferred().empty()) early = line_.takeDeferred(&Frame::isCall);
  Frame frame = early ? early->frame() : line_.awaitFrame();
  for (; !frame.isCall(); frame = line_.awaitFrame()) line_.defer(frame);
  line_.spinPolicy().takeSpun();
  const uint32_t scope = open(frame).scope;
  if (frame.kind == Frame::kFreeze) {
    lead_ = frame.call;
    expectsCells_ = (frame.flags & Frame::kExpectsCells) != 0;
    return false;
  }
  realm_.surroundings().vitals().pulse.wake();
  const v8::HandleScope handles(realm_.isolate());
  // First, since the frame lasts only until the next is read.
  auto arguments = toArguments(frame);
  if (!line_.deferred().empty() || backlog.isDue()) catchUp(backlog);
  // Most sandboxes get one call, and a spin after it would take the core that the next one needs.
  if (!std::exchange(hasBeenCalled_, true)) line_.spinPolicy().onMissed();
  if (lead_ == 0) lead_ = frame.call;
  runTask(interrupter_.isStopped(frame.call) ? Handler::kDiscard : Handler::kReceive, arguments, scope);
  return true;
}

void Guest::catchUp(const Backlog& backlog) {
  const auto start = Clock::now();
  line_.channel().setCatchingUp(true);
  if (!line_.deferred().empty()) deliver();
  backlog.run();
  if (Clock::now() - start >= kLongCatchUp) {
    line_.send({.kind = Frame::kCaughtUp});
    for (Frame frame = line_.awaitFrame(); frame.kind != Frame::kCaughtUp; frame = line_.awaitFrame())
      line_.defer(frame);
  }
  line_.channel().setCatchingUp(false);
}

Guest::OpenCall& Guest::open(const Frame& frame) {
  uint32_t scope = frame.call;
  if (const auto stream = frame.isForStream() ? streams_.find(frame.target) : streams_.end();
      stream != streams_.end() && stream->second != 0 && !interrupter_.isStopped(stream->second)) {
    scope = stream->second;
    heirs_.emplace(scope, frame.call);
  }
  lastBegun_ = frame.call;
  if (stopwatch_) stopwatch_->onCall();
  if (!isLive_ && !frame.isForStream()) {
    maxValueBytes_ = frame.size;
    longestLog_ = frame.longestLog;
  }
  const bool isCell = frame.kind == Frame::kEval;
  return calls_[frame.call] = {.id = frame.call,
                               .scope = scope,
                               .maxValueBytes = frame.size,
                               .longestLog = frame.longestLog,
                               .isCell = isCell,
                               .isForStream = frame.isForStream(),
                               .waits = isCell || !(isLive_ || frame.isForStream()),
                               .cpuLimit = toLimit(frame.cpuMs),
                               .blockLimit = toLimit(frame.blockMs)};
}

void Guest::rehearse() {
  const v8::HandleScope scope(realm_.isolate());
  const auto noGlobals = writeForHost(realm_, v8::Object::New(realm_.isolate()), kKiB);
  // V8 would not compile the same text twice.
  const std::string body =
      "const a = [1.5, `${2}`]; return { a: a[0] * a.length, b: a[1] + " + std::to_string(++rehearsals_) + " }";
  const uint32_t outer = std::exchange(lead_, 0);
  receive({.kind = Frame::kRun,
           .call = kRehearsal,
           .size = kKiB,
           .name = "rehearsal.js",
           .text = body,
           .value = noGlobals.value().bytes()});
  lead_ = outer;
  lastBegun_ = 0;
  calls_.erase(kRehearsal);
  std::erase(answered_, kRehearsal);
}

// Whose code is running

Guest::OpenCall* Guest::withId(uint32_t id) {
  const auto found = calls_.find(id);
  return found == calls_.end() ? nullptr : &found->second;
}

/** Code that no call has set up, such as the engine's own tasks, counts as the running call's, if there is just one. */
Guest::OpenCall* Guest::inScope(uint32_t scope) {
  if (OpenCall* own = withId(scope == 0 ? lead_ : scope)) return own;
  const auto heir = heirs_.find(scope);
  return heir == heirs_.end() ? nullptr : withId(heir->second);
}

uint32_t Guest::callOf(uint32_t scope) {
  const OpenCall* call = inScope(scope);
  return call != nullptr ? call->id : scope;
}

uint32_t Guest::openCall() {
  const OpenCall* call = inScope(CallScope::current(realm_.isolate()));
  return call != nullptr ? call->id : 0;
}

uint32_t Guest::maxValueBytes() {
  const OpenCall* call = inScope(CallScope::current(realm_.isolate()));
  return call != nullptr ? call->maxValueBytes : maxValueBytes_;
}

void Guest::noteStream(uint32_t link, bool isOpen) {
  if (isOpen) {
    streamsOfScope_[streams_[link] = CallScope::current(realm_.isolate())]++;
  } else if (const auto stream = streams_.extract(link); stream && --streamsOfScope_[stream.mapped()] == 0) {
    streamsOfScope_.erase(stream.mapped());
  }
}

// Answering calls

void Guest::hold(uint32_t id, int count, bool isForCellsOnly) {
  if (OpenCall* call = withId(id); call != nullptr && (call->isCell || !isForCellsOnly)) call->holds += count;
}

bool Guest::resolve(uint32_t id, Value value, std::optional<Links> links) {
  const auto wantsValue = [&] {
    return calls_.contains(id) && std::holds_alternative<std::monostate>(withId(id)->answer);
  };
  takeInterruptions();
  if (!wantsValue()) return false;
  auto written = writeForHost(realm_, value, withId(id)->maxValueBytes);
  if (!written || !wantsValue()) return false;
  OpenCall& call = *withId(id);
  setAnswer(call, Success{.value = std::move(*written), .links = links});
  if (isLive_ && !call.waits) sendAnswer(id);
  return true;
}

void Guest::reject(uint32_t id, Failure failure, Value thrown) {
  takeInterruptions();
  if (!thrown.IsEmpty()) failure.thrown = writeThrown(thrown);
  OpenCall* call = withId(id);
  if (call == nullptr || call->hasFailed()) return;
  setAnswer(*call, std::move(failure));
  if (isLive_) sendAnswer(id);
}

void Guest::setAnswer(OpenCall& call, decltype(OpenCall::answer) answer) {
  if (std::holds_alternative<std::monostate>(call.answer)) answered_.push_back(call.id);
  // The host will never hear of these links, so this says in its place that it does not want them.
  if (const auto* success = std::get_if<Success>(&call.answer); success != nullptr && success->links) {
    std::vector<uint32_t> links(success->links->count);
    std::ranges::iota(links, success->links->first);
    line_.defer({.kind = Frame::kRelease,
                 .value = {reinterpret_cast<const uint8_t*>(links.data()), links.size() * sizeof(uint32_t)}});
  }
  call.answer = std::move(answer);
}

HostValue Guest::writeThrown(Value thrown) {
  // The error is not to be hidden by another.
  const v8::TryCatch ignored(realm_.isolate());
  return writeForHost(realm_, thrown, maxValueBytes()).value_or(HostValue());
}

void Guest::noteLeftoverError(Failure failure, Value thrown) {
  if (lead_ == 0) return;
  line_.send({.kind = Frame::kLeftoverError, .name = failure.name, .text = failure.message});
  failure.thrown = writeThrown(thrown);
  leftoverError_ = std::move(failure);
}

void Guest::failAsStalled() {
  // A stream may be waiting for what the call that fails here holds up, so it gets another turn.
  OpenCall& call = calls_.contains(lead_) ? calls_.at(lead_) : calls_.begin()->second;
  call.waits = false;
  if (!std::holds_alternative<std::monostate>(call.answer)) return;
  if (leftoverError_) return reject(call.id, *std::exchange(leftoverError_, std::nullopt), {});
  reject(call.id,
         {.name = "Error", .message = "The call can never settle: nothing is left that could resolve its promise"}, {});
}

bool Guest::mustWait(const OpenCall& call) const {
  return call.waits && !call.hasFailed() && (call.holds > 0 || realm_.io.hasUnfinished(call.id));
}

bool Guest::answerCalls() {
  interrupter_.enter(0);
  interrupter_.stopWatching();
  if (!toCancel_.empty()) cancelStopped();
  sendAnswers();
  return !calls_.empty();
}

void Guest::sendAnswers() {
  // Sending may serve a request, which may add to these.
  for (size_t i = 0; i < answered_.size();) {
    if (mustWait(calls_.at(answered_[i]))) {
      i++;
    } else {
      sendAnswer(answered_[i]);
    }
  }
}

void Guest::sendAnswer(uint32_t id) {
  // A listener may have worked for this call, and can borrow its time only while that is open.
  if (payer_ != kNobody && inScope(payer_) == nullptr) switchTo(payer_);
  const OpenCall call = std::move(calls_.extract(id).mapped());
  std::erase(answered_, id);
  for (auto [heir, end] = heirs_.equal_range(call.scope); heir != end; ++heir) {
    if (heir->second != id) continue;
    heirs_.erase(heir);
    break;
  }
  if (payer_ == call.scope) payer_ = kNobody;

  realm_.surroundings().ports().flush();
  Frame frame{.kind = Frame::kResult, .call = id};
  const bool comesToRest = !isLive_ && calls_.empty();
  if (comesToRest && hasWorkers_) {
    // The host asks for this too, but may be too busy to do so for a while.
    ipc::Link& link = realm_.surroundings().link();
    link.call(link.supervisor().haltWorkersRequest(ipc::sizeHint()));
    frame.flags = Frame::kHasWorkers;
  }
  if (const auto* success = std::get_if<Success>(&call.answer)) {
    frame.value = success->value.bytes();
    line_.send(withLinks(frame, success->links));
  } else if (const auto* failure = std::get_if<Failure>(&call.answer)) {
    line_.send({.kind = Frame::kFailure,
                .flags = frame.flags,
                .call = id,
                .id = failure->cause,
                .size = static_cast<uint32_t>(failure->message.size()),
                .name = failure->name,
                .text = failure->message + failure->stack,
                .value = failure->thrown.bytes()});
  } else {
    const auto& interruption = std::get<Interruption>(call.answer);
    if (interruption.wasLeftover) frame.flags |= Frame::kWasLeftover;
    line_.send({.kind = Frame::kInterrupted,
                .flags = frame.flags,
                .call = id,
                .id = std::to_underlying(interruption.reason),
                .text = interruption.stack});
  }
  if (!call.isForStream) answeredCalls_++;
  if (id == lead_) {
    lead_ = 0;
    leftoverError_.reset();
  }
  if (comesToRest) realm_.surroundings().vitals().pulse.endTurn(/*sleeps=*/true);
}

// Host calls

HostCallRoom::Verdict Guest::roomFor(uint32_t scope) {
  // The host goes by the largest limit that it has seen, so any other is safe.
  const OpenCall* call = inScope(scope);
  return room_.verdict(shareOf(scope), call != nullptr ? call->maxValueBytes : maxValueBytes_);
}

void Guest::ask(Frame call, uint32_t scope, Value value, std::optional<Links> links) {
  const auto written = writeForHost(realm_, value, maxValueBytes());
  if (!written) return;
  call.call = callOf(scope);
  call.size = ipc::stampOf(Clock::now());
  call.value = written->bytes();
  if (call.kind != Frame::kHostPull) room_.add(call.id, shareOf(scope), written->size);
  line_.send(withLinks(call, links));
}

Value Guest::awaitAnswer(uint32_t id) {
  const uint32_t scope = CallScope::current(realm_.isolate());
  const auto isWanted = [id](const Frame& frame) { return isAnswer(frame) && (id == 0 || frame.id == id); };
  const auto toArray = [&](const Frame& frame) {
    switchTo(scope);
    auto arguments = toArguments(frame);
    return toJsArray(realm_.isolate(), arguments);
  };
  switchTo(kNobody);
  for (bool mayBeDeferred = !line_.deferred().empty();;) {
    if (std::exchange(mayBeDeferred, false)) {
      if (const auto deferred = line_.takeDeferred(isWanted)) return toArray(deferred->frame());
    }
    if (isInterrupting || interrupter_.isStopped(scope)) return toArray({.kind = Frame::kInterrupted, .id = id});
    const auto frame = line_.read();
    if (!frame) {
      const size_t deferred = line_.deferred().size();
      line_.awaitWork();
      mayBeDeferred = line_.deferred().size() != deferred;
    } else if (isWanted(*frame)) {
      return toArray(*frame);
    } else if (id != 0 && frame->isCall() && frame->id == id) {
      // What it has to wait for can happen only if the script goes on, so that gets a promise after all.
      if (!runNested(*frame)) return toArray({.kind = Frame::kHostPending, .id = id});
      mayBeDeferred = true;
    } else {
      line_.defer(*frame);
    }
  }
}

bool Guest::runNested(const Frame& frame) {
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope handles(isolate);
  const uint32_t id = frame.call;
  const uint32_t outer = CallScope::current(isolate);
  const bool isStopped = interrupter_.isStopped(id);
  const uint32_t scope = isStopped ? id : open(frame).scope;
  auto arguments = toArguments(frame);
  {
    const v8::TryCatch termination(isolate);
    switchTo(scope);
    CallScope::set(isolate, scope);
    call(isStopped ? Handler::kDiscard : Handler::kReceive, arguments);
    // If the call below is the one that is stopped, that is found out again soon.
    if (isInterrupting) recoverAbove(outer);
    CallScope::set(isolate, outer);
    switchTo(kNobody);
  }
  if (const OpenCall* call = withId(id); call != nullptr && std::ranges::contains(answered_, id) && !mustWait(*call))
    sendAnswer(id);
  return !calls_.contains(id);
}

// The event loop and the APIs

void Guest::deliver() {
  switchTo(kNobody);
  // Those that these lead to are for the next turn, so that timers get theirs.
  for (size_t bytes = 0; bytes < kBatchBytes;) {
    const auto frame = line_.read();
    if (!frame) break;
    bytes += sizeof(Frame) + frame->value.size() + frame->text.size();
    if (line_.deferred().empty() && (bytes >= kBatchBytes || !line_.channel().hasWork())) return receive(*frame);
    line_.defer(*frame);
  }
  for (size_t left = line_.deferred().size(); left > 0 && !line_.deferred().empty(); left--) {
    receive(line_.takeDeferred().frame());
  }
}

bool Guest::trySleep() {
  switchTo(kNobody);
  // A program has nobody else to do this.
  if (isProgram_) answerCalls();
  if (!toCancel_.empty()) return false;
  return line_.trySleep(isLive_ || awaitsHost_ || !streams_.empty(),
                        std::exchange(hasReceived_, false) || (awaitsHost_ && !isLive_));
}

void Guest::print(ipc::Stream stream, std::string_view level, std::string_view text) {
  if (isProgram_) return realm_.surroundings().print(stream, text);
  const uint32_t scope = CallScope::current(realm_.isolate());
  if (interrupter_.isStopped(scope)) return;
  if (level.empty()) level = stream == ipc::Stream::kOut ? "log" : "error";
  if (text.ends_with('\n')) text.remove_suffix(1);
  const OpenCall* call = inScope(scope);
  text = text.substr(0, call != nullptr ? call->longestLog : longestLog_);
  line_.send({.kind = Frame::kLog, .call = callOf(scope), .name = level, .text = text});
}

void Guest::noteWorker(uint64_t port) {
  v8::Isolate* isolate = realm_.isolate();
  const uint32_t scope = CallScope::current(isolate);
  if (OpenCall* call = inScope(scope)) call->workers.push_back(port);
  if (std::exchange(hasWorkers_, true)) return;
  // What serves the workers belongs to no call.
  CallScope::set(isolate, 0);
  call(Handler::kNoteWorker, {});
  CallScope::set(isolate, scope);
}

// Frames

Guest::Arguments Guest::toArguments(const Frame& frame) {
  v8::Isolate* isolate = realm_.isolate();
  const auto text = [&](std::string_view utf8) {
    return utf8.empty() ? v8::String::Empty(isolate) : toJs(isolate, utf8);
  };
  Arguments arguments{v8::Integer::New(isolate, std::to_underlying(frame.kind)),
                      v8::Integer::NewFromUnsigned(isolate, frame.isCall() ? frame.call : frame.id),
                      text(frame.name),
                      text(frame.text),
                      {},
                      v8::Boolean::New(isolate, (frame.flags & Frame::kHasLinks) != 0),
                      v8::Integer::NewFromUnsigned(isolate, frame.target)};
  const v8::TryCatch failure(isolate);
  if (frame.kind == Frame::kRelease) {
    const auto links = v8::ArrayBuffer::New(isolate, frame.value.size());
    std::ranges::copy(frame.value, static_cast<uint8_t*>(links->Data()));
    arguments[4] = v8::Uint32Array::New(links, 0, frame.value.size() / sizeof(uint32_t));
  } else if (!readFromHost(realm_, frame.value).ToLocal(&arguments[4])) {
    // Such as a regular expression that V8 does not take, or a value that is too deep for the stack.
    arguments[0] = v8::Integer::New(isolate, -1 - std::to_underlying(frame.kind));
    arguments[4] = v8::Undefined(isolate);
  }
  if (line_.isConnected()) line_.channel().trim();
  return arguments;
}

void Guest::receive(const Frame& frame) {
  const v8::HandleScope handles(realm_.isolate());
  hasReceived_ = true;
  const bool isStopped = frame.isCall() && interrupter_.isStopped(frame.call);
  const uint32_t scope = frame.isCall() && !isStopped ? open(frame).scope : 0;
  if (!isLive_ && frame.isCall() && !frame.isForStream()) lead_ = frame.call;
  auto arguments = toArguments(frame);
  // The host may have heard of an interruption already, so this call must not find that one's locks.
  if (scope != 0 && !toCancel_.empty()) cancelStopped();
  runTask(isStopped ? Handler::kDiscard : Handler::kReceive, arguments, scope);
}

void Guest::call(Handler handler, std::span<Value> arguments) {
  v8::Isolate* isolate = realm_.isolate();
  std::ignore = handlers_[std::to_underlying(handler)].Get(isolate)->Call(
      isolate, realm_.context(), v8::Undefined(isolate), static_cast<int>(arguments.size()), arguments.data());
}

void Guest::runTask(Handler handler, std::span<Value> arguments, uint32_t scope) {
  {
    const CallScope callScope(realm_.isolate(), scope);
    auto body = [&] { call(handler, arguments); };
    realm_.node != nullptr ? realm_.node->runAsCallback(body) : body();
  }
  realm_.endTask();
}

}  // namespace bulkhead::js

#include "js-api/hosted/guest.h"

#include <kj/debug.h>
#include <poll.h>

#include "ipc/ports/ports.h"
#include "js-api/embedding/call_scope.h"

namespace bulkhead::js {
namespace {

using ipc::Frame;

/** Answers are taken in up to this size at once, so that large ones do not pile up unread. */
constexpr size_t kBatchBytes = 256 * kKiB;
/** Catching up for less than this is not worth a trip to the host, and counts as the call's own time. */
constexpr std::chrono::milliseconds kLongCatchUp{1};
/** The id of a call that no host makes. */
constexpr uint32_t kRehearsal = 1U << 30;

}  // namespace

void Guest::connect(ipc::Channel channel, wire::Job::Reader job) {
  channel_.emplace(std::move(channel));
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope scope(isolate);
  const Value receive =
      realm_
          .call(Hook::kBecomeSandbox, {toJs(isolate, job.getCwd().cStr()), v8::Integer::New(isolate, job.getCores()),
                                       v8::Boolean::New(isolate, job.getRole() == wire::Role::TEMPLATE)})
          .ToLocalChecked();
  if (receive_.IsEmpty()) receive_.Reset(isolate, receive.As<v8::Function>());
}

void Guest::hangUp() {
  doorbell_.reset();
  channel_.reset();
  deferred_.clear();
  call_ = 0;
  setAwaitsHost(false, 0);
  spinPolicy_ = {};
  hasBeenCalled_ = false;
  flags_ = 0;
}

// Calls

bool Guest::beginCall(const Backlog& backlog) {
  Frame frame = awaitFrame();
  for (; frame.kind == Frame::kConfigure || frame.kind >= Frame::kHostReturn; frame = awaitFrame()) {
    frame.kind == Frame::kConfigure ? receive(frame) : defer(frame);
  }
  spinPolicy_.takeSpun();
  if (frame.kind == Frame::kFreeze) {
    call_ = frame.call;
    return false;
  }
  maxValueBytes_ = frame.size;
  realm_.surroundings().vitals().pulse.wake();
  const v8::HandleScope scope(realm_.isolate());
  // First, since the frame lasts only until the next is read.
  auto arguments = toArguments(frame);
  if (!deferred_.empty() || backlog.isDue()) catchUp(backlog);
  // Most sandboxes get one call, and a spin after it would take the core that the next one needs.
  if (!std::exchange(hasBeenCalled_, true)) spinPolicy_.onMissed();
  call_ = frame.call;
  receive(arguments, call_);
  return true;
}

void Guest::catchUp(const Backlog& backlog) {
  const auto start = Clock::now();
  channel_->setCatchingUp(true);
  if (!deferred_.empty()) deliver();
  backlog.run();
  if (Clock::now() - start >= kLongCatchUp) {
    send({.kind = Frame::kCaughtUp});
    for (Frame frame = awaitFrame(); frame.kind != Frame::kCaughtUp; frame = awaitFrame()) defer(frame);
  }
  channel_->setCatchingUp(false);
}

bool Guest::tryAnswer() {
  const auto* value = std::get_if<HostValue>(&answer_);
  const auto* failure = std::get_if<Failure>(&answer_);
  if (failure == nullptr && (value == nullptr || heldCall_ == call_ || realm_.io.hasUnfinished(call_))) return false;
  realm_.surroundings().ports().flush();
  if ((flags_ & Frame::kHasWorkers) != 0) {
    // The host asks for this too, but may be too busy to do so for a while.
    ipc::Link& link = realm_.surroundings().link();
    link.call(link.supervisor().haltWorkersRequest(ipc::sizeHint()));
  }
  if (failure == nullptr) {
    send({.kind = Frame::kResult, .flags = flags_, .call = call_, .value = value->bytes()});
  } else {
    send({.kind = Frame::kFailure,
          .flags = flags_,
          .call = call_,
          .id = failure->cause,
          .size = static_cast<uint32_t>(failure->message.size()),
          .name = failure->name,
          .text = failure->message + failure->stack,
          .value = failure->thrown.bytes()});
  }
  call_ = 0;
  answeredCalls_++;
  leftoverError_.reset();
  realm_.surroundings().vitals().pulse.endTurn(/*sleeps=*/true);
  answer_ = {};
  return true;
}

void Guest::failAsStalled() {
  if (leftoverError_) return reject(std::move(*leftoverError_));
  reject({.name = "Error", .message = "The call can never settle: nothing is left that could resolve its promise"});
}

void Guest::rehearse() {
  const v8::HandleScope scope(realm_.isolate());
  maxValueBytes_ = kKiB;
  const auto noGlobals = writeForHost(realm_, v8::Object::New(realm_.isolate()), kKiB);
  // V8 would not compile the same text twice.
  const std::string body =
      "const a = [1.5, `${2}`]; return { a: a[0] * a.length, b: a[1] + " + std::to_string(++rehearsals_) + " }";
  auto arguments =
      toArguments({.kind = Frame::kRun, .name = "rehearsal.js", .text = body, .value = noGlobals.value().bytes()});
  const uint32_t outer = std::exchange(call_, kRehearsal);
  receive(arguments, call_);
  call_ = outer;
  answer_ = {};
}

void Guest::resolve(Value value) {
  auto written = writeForHost(realm_, value, maxValueBytes_);
  if (written && !std::holds_alternative<Failure>(answer_)) answer_ = std::move(*written);
}

HostValue Guest::writeThrown(Value thrown) {
  // The error is not to be hidden by another.
  const v8::TryCatch ignored(realm_.isolate());
  return writeForHost(realm_, thrown, maxValueBytes_).value_or(HostValue());
}

void Guest::noteLeftoverError(Failure failure, Value thrown) {
  if (call_ == 0) return;
  send({.kind = Frame::kLeftoverError, .name = failure.name, .text = failure.message});
  failure.thrown = writeThrown(thrown);
  leftoverError_ = std::move(failure);
}

void Guest::reject(Failure failure, Value thrown) {
  if (!thrown.IsEmpty()) failure.thrown = writeThrown(thrown);
  if (!std::holds_alternative<Failure>(answer_)) answer_ = std::move(failure);
}

/** Code that no call has set up, such as the engine's own tasks, counts as the running call's. */
uint32_t Guest::callOfCode() const {
  const uint32_t call = CallScope::current(realm_.isolate());
  return call == 0 ? call_ : call;
}

uint32_t Guest::openCall() const { return callOfCode() == call_ ? call_ : 0; }

// Host calls

size_t Guest::ask(Frame call, Value value) {
  const auto written = writeForHost(realm_, value, maxValueBytes_);
  if (!written) return 0;
  call.call = callOfCode();
  call.size = ipc::stampOf(Clock::now());
  call.value = written->bytes();
  send(call);
  return written->size;
}

void Guest::setAwaitsHost(bool awaits, uint32_t heldCall) {
  hostCalls_.set(awaitsHost_ = awaits);
  heldCall_ = heldCall;
}

Value Guest::awaitAnswer(uint32_t id) {
  const auto toArray = [this](const Frame& frame) {
    auto arguments = toArguments(frame);
    return toJsArray(realm_.isolate(), arguments);
  };
  if (id == 0 && !deferred_.empty()) return toArray(takeDeferred().frame());
  while (true) {
    const Frame frame = awaitFrame();
    if (id == 0 || frame.id == id) return toArray(frame);
    defer(frame);
  }
}

Guest::Deferred Guest::takeDeferred() {
  Deferred first = std::move(deferred_.front());
  deferred_.pop_front();
  return first;
}

void Guest::defer(const Frame& frame) {
  deferred_.push_back({.kind = frame.kind,
                       .id = frame.id,
                       .name = std::string(frame.name),
                       .text = std::string(frame.text),
                       .value = {frame.value.begin(), frame.value.end()}});
}

void Guest::deliver() {
  // Those that these lead to are for the next turn, so that timers get theirs.
  for (size_t bytes = 0; bytes < kBatchBytes;) {
    const auto frame = channel_->read(SIZE_MAX);
    if (!frame) break;
    bytes += frame->value.size();
    if (deferred_.empty() && (bytes >= kBatchBytes || !channel_->hasWork())) return receive(*frame);
    defer(*frame);
  }
  for (size_t left = deferred_.size(); left > 0 && !deferred_.empty(); left--) receive(takeDeferred().frame());
}

void Guest::print(ipc::Stream stream, std::string_view level, std::string_view text) {
  if (level.empty()) level = stream == ipc::Stream::kOut ? "log" : "error";
  if (text.ends_with('\n')) text.remove_suffix(1);
  send({.kind = Frame::kLog, .call = callOfCode(), .name = level, .text = text});
}

// Frames

Guest::Arguments Guest::toArguments(const Frame& frame) {
  v8::Isolate* isolate = realm_.isolate();
  const auto text = [&](std::string_view utf8) {
    return utf8.empty() ? v8::String::Empty(isolate) : toJs(isolate, utf8);
  };
  Arguments arguments{v8::Integer::New(isolate, std::to_underlying(frame.kind)),
                      v8::Integer::NewFromUnsigned(isolate, frame.id),
                      text(frame.name),
                      text(frame.text),
                      {}};
  const v8::TryCatch failure(isolate);
  if (!readFromHost(realm_, frame.value).ToLocal(&arguments[4])) {
    // Such as a regular expression that V8 does not take, or a value that is too deep for the stack.
    arguments[0] = v8::Integer::New(isolate, -1 - std::to_underlying(frame.kind));
    arguments[4] = v8::Undefined(isolate);
  }
  if (channel_) channel_->trim();
  return arguments;
}

void Guest::receive(const Frame& frame) {
  const v8::HandleScope scope(realm_.isolate());
  auto arguments = toArguments(frame);
  receive(arguments, 0);
}

void Guest::receive(Arguments& arguments, uint32_t call) {
  v8::Isolate* isolate = realm_.isolate();
  {
    const CallScope scope(isolate, call);
    std::ignore = receive_.Get(isolate)->Call(isolate, realm_.context(), v8::Undefined(isolate), arguments.size(),
                                              arguments.data());
  }
  realm_.endTask();
}

void Guest::send(Frame frame) {
  frame.spunMicroseconds = std::min<int64_t>(spinPolicy_.takeSpun() / std::chrono::microseconds(1), UINT16_MAX);
  const uint64_t turn = realm_.surroundings().vitals().turns;
  if (std::exchange(turnOfLastFrame_, turn) != turn) frame.flags |= Frame::kIsNewTurn;
  for (size_t sent = 0; !channel_->write(frame, sent);) {
    // They would count as work, and leave this spinning.
    while (const auto answer = channel_->read(SIZE_MAX)) defer(*answer);
    awaitWork();
  }
}

Frame Guest::awaitFrame() {
  while (true) {
    if (const auto frame = channel_->read(SIZE_MAX)) return *frame;
    awaitWork();
  }
}

void Guest::awaitWork() {
  if (spinPolicy_.spinUntil(ipc::kSandboxSpin, [this] { return channel_->hasWork(); }) || !channel_->trySleep()) return;
  pollfd watch{.fd = channel_->doorbell(), .events = POLLIN, .revents = 0};
  if (poll(&watch, 1, -1) > 0) return answerDoorbell();
  realm_.surroundings().serveRequests();
}

void Guest::answerDoorbell() {
  if (!channel_->answerDoorbell()) realm_.surroundings().exit(0, "");
}

void Guest::watchDoorbell() {
  doorbell_.reset(new uv_poll_t);
  KJ_ASSERT(uv_poll_init(&realm_.surroundings().loop(), doorbell_.get(), channel_->doorbell()) == 0);
  doorbell_->data = this;
  // It is no work of the script's.
  uv_unref(reinterpret_cast<uv_handle_t*>(doorbell_.get()));
  uv_poll_start(doorbell_.get(), UV_READABLE, [](uv_poll_t* poll, int /*status*/, int /*events*/) {
    auto& self = *static_cast<Guest*>(poll->data);
    self.realm_.surroundings().markBusy();
    self.answerDoorbell();
  });
}

bool Guest::trySleep() {
  if (!doorbell_) watchDoorbell();
  if (!awaitsHost_) return true;
  return deferred_.empty() && !spinPolicy_.spinUntil(ipc::kSandboxSpin, [this] { return channel_->hasWork(); }) &&
         channel_->trySleep();
}

}  // namespace bulkhead::js

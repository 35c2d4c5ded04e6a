#include "js-api/hosted/guest.h"

#include <poll.h>

#include "ipc/ports.h"

namespace bulkhead::js {
namespace {

using ipc::Frame;

/** Long enough for a host to wake, take an answer and make its next call. */
constexpr std::chrono::microseconds kWindow{100};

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
  channel_.reset();
  patience_ = {};
  hasBeenCalled_ = false;
  flags_ = 0;
}

// Calls

bool Guest::beginCall() {
  while (true) {
    const Frame frame = awaitFrame();
    if (frame.kind == Frame::kFreeze) return false;
    // The answer to a fetch that the last call had aborted.
    if (frame.kind >= Frame::kHostReturn) continue;
    if (frame.kind == Frame::kConfigure) {
      receive(frame);
      continue;
    }
    // Most sandboxes get one call, and a spin after it would take the core that the next one needs.
    if (!std::exchange(hasBeenCalled_, true)) patience_.onMissed();
    maxValueBytes_ = frame.id;
    realm_.host().vitals().pulse.wake();
    receive(frame);
    return true;
  }
}

bool Guest::tryAnswer() {
  if (std::holds_alternative<std::monostate>(answer_) || awaitsHost_ || realm_.io.hasUnfinished()) return false;
  realm_.host().ports().flush();
  if ((flags_ & Frame::kHasWorkers) != 0) {
    // The host asks for this too, but may be too busy to do so for a while.
    ipc::Link& link = realm_.host().link();
    link.call(link.supervisor().haltWorkersRequest(ipc::sizeHint()));
  }
  if (const auto* value = std::get_if<HostValue>(&answer_)) {
    send({.kind = Frame::kResult, .flags = flags_, .value = value->bytes()});
  } else {
    const auto& [name, message, stack, cause] = std::get<Failure>(answer_);
    send({.kind = Frame::kFailure,
          .flags = flags_,
          .id = cause,
          .name = name,
          .text = message,
          .value = asBytes(stack)});
  }
  realm_.host().vitals().pulse.endTurn(/*sleeps=*/true);
  answer_ = {};
  return true;
}

void Guest::failAsStalled() {
  reject({.name = "Error", .message = "The call can never settle: nothing is left that could resolve its promise"});
}

void Guest::rehearse() {
  const v8::HandleScope scope(realm_.isolate());
  maxValueBytes_ = kKiB;
  const auto noGlobals = writeForHost(realm_, v8::Object::New(realm_.isolate()), kKiB);
  // V8 would not compile the same text twice.
  const std::string body =
      "const a = [1.5, `${2}`]; return { a: a[0] * a.length, b: a[1] + " + std::to_string(++rehearsals_) + " }";
  receive({.kind = Frame::kRun, .name = "rehearsal.js", .text = body, .value = noGlobals.value().bytes()});
  answer_ = {};
}

void Guest::resolve(Value value) {
  auto written = writeForHost(realm_, value, maxValueBytes_);
  if (written && !std::holds_alternative<Failure>(answer_)) answer_ = std::move(*written);
}

void Guest::reject(Failure failure) {
  if (!std::holds_alternative<Failure>(answer_)) answer_ = std::move(failure);
}

// Host calls

size_t Guest::ask(Frame call, Value value) {
  const auto written = writeForHost(realm_, value, maxValueBytes_);
  if (!written) return 0;
  call.value = written->bytes();
  send(call);
  return written->size;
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
  while (const auto frame = channel_->read(SIZE_MAX)) {
    if (deferred_.empty() && !channel_->hasWork()) return receive(*frame);
    defer(*frame);
  }
  for (size_t left = deferred_.size(); left > 0 && !deferred_.empty(); left--) receive(takeDeferred().frame());
}

void Guest::log(std::string_view level, std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  send({.kind = Frame::kLog, .name = level, .text = text});
}

// Frames

Guest::Arguments Guest::toArguments(const Frame& frame) {
  v8::Isolate* isolate = realm_.isolate();
  const auto text = [&](std::string_view utf8) {
    return utf8.empty() ? v8::String::Empty(isolate) : toJs(isolate, utf8);
  };
  Arguments arguments{v8::Integer::New(isolate, frame.kind),
                      v8::Integer::NewFromUnsigned(isolate, frame.id),
                      text(frame.name),
                      text(frame.text),
                      {}};
  const v8::TryCatch failure(isolate);
  if (!readFromHost(realm_, frame.value).ToLocal(&arguments[4])) {
    // Such as a regular expression that V8 does not take, or a value that is too deep for the stack.
    arguments[0] = v8::Integer::New(isolate, -1 - frame.kind);
    arguments[4] = v8::Undefined(isolate);
  }
  if (channel_) channel_->trim();
  return arguments;
}

void Guest::receive(const Frame& frame) {
  v8::Isolate* isolate = realm_.isolate();
  const v8::HandleScope scope(isolate);
  auto arguments = toArguments(frame);
  std::ignore = receive_.Get(isolate)->Call(isolate, realm_.context(), v8::Undefined(isolate), arguments.size(),
                                            arguments.data());
  realm_.endTask();
}

void Guest::send(const Frame& frame) {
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
  if (patience_.spinUntil(kWindow, [this] { return channel_->hasWork(); }) || !channel_->trySleep()) return;
  pollfd watch{.fd = doorbell(), .events = POLLIN, .revents = 0};
  if (poll(&watch, 1, -1) > 0) return answerDoorbell();
  realm_.host().serveRequests();
}

void Guest::answerDoorbell() {
  if (!channel_->answerDoorbell()) realm_.host().exit(0, "");
}

bool Guest::trySleep() {
  if (!awaitsHost_) return true;
  return deferred_.empty() && !patience_.spinUntil(kWindow, [this] { return channel_->hasWork(); }) &&
         channel_->trySleep();
}

}  // namespace bulkhead::js

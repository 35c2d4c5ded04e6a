#include "js-api/net/handle.h"

#include <kj/debug.h>
#include <netdb.h>

#include "js-api/embedding/call_scope.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {

NetworkError NetworkError::of(const ipc::Failure& failure) {
  if (failure.code == EAI_AGAIN) return {.code = "EAI_AGAIN", .number = UV_EAI_AGAIN};
  if (failure.code < 0) return {.code = "ENOTFOUND", .number = UV_EAI_NONAME};
  std::array<char, 32> name{};
  return {.code = uv_err_name_r(-failure.code, name.data(), name.size()),
          .detail = failure.reason,
          .number = -failure.code};
}

Value NetworkError::toJs(v8::Isolate* isolate) const {
  return toJsArray(isolate, {js::toJs(isolate, code), js::toJs(isolate, detail), v8::Integer::New(isolate, number)});
}

void Handle::setListener(Value listener) {
  listener_.Reset(realm_.isolate(), listener.As<v8::Function>());
  joinCall();
}

void Handle::joinCall() { call_ = CallScope::current(realm_.isolate()); }

void Handle::setReferenced(bool referenced) {
  referenced_ = referenced;
  hold_.set(active_ && referenced_);
}

void Handle::setActive(bool active) {
  active_ = active;
  hold_.set(active_ && referenced_);
}

void Handle::traceAsOpen() {
  if (realm_.recorder != nullptr) wait_ = realm_.recorder->queueIo(ipc::Phase::kIo, ipc::TraceRecord::kRepeats);
}

void Handle::close(std::unique_ptr<Handle> handle) {
  handle->open_.reset();
  // Before the descriptor goes.
  handle->poll_.reset();
  handle->stop();
  handle->setActive(false);
  if (Recorder* recorder = handle->realm_.recorder; handle->wait_ != 0) {
    recorder->drop(handle->wait_);
    handle->wait_ = recorder->queueIo(ipc::Phase::kClose);
  }
  Io& io = handle->realm_.io;
  io.post(Io::Phase::kClose, [handle = std::move(handle)] { handle->emit(NetEvent::kClose); });
}

void Handle::watch(int events) {
  if (std::exchange(watched_, events) == events) return;
  if (!poll_) {
    poll_.reset(new uv_poll_t);
    KJ_ASSERT(uv_poll_init(&realm_.surroundings().loop(), poll_.get(), fd()) == 0);
    poll_->data = this;
  }
  uv_poll_start(poll_.get(), events, onPoll);
}

void Handle::onPoll(uv_poll_t* poll, int status, int events) {
  auto& self = *static_cast<Handle*>(poll->data);
  self.realm_.surroundings().markBusy();
  const v8::HandleScope scope(self.realm_.isolate());
  // After an error libuv stops watching. Reading or writing then tells which error it was.
  self.onReady(status < 0 ? std::exchange(self.watched_, 0) : events);
}

void Handle::emit(NetEvent event, Value argument) {
  v8::Isolate* isolate = realm_.isolate();
  if (!isOpen() && event != NetEvent::kClose) return;
  if (argument.IsEmpty()) argument = v8::Undefined(isolate);
  realm_.beginTask(ipc::Phase::kIo);
  if (wait_ != 0) realm_.recorder->run(wait_);
  {
    const CallScope scope(isolate, call_);
    realm_.io.call(listener_, {v8::Integer::New(isolate, std::to_underlying(event)), argument});
  }
  realm_.endTask();
}

NetTimer::NetTimer(Realm& realm) : Handle(realm) {
  uv_timer_init(&realm.surroundings().loop(), timer_.get());
  timer_->data = this;
}

void NetTimer::set(uint64_t delayMs) {
  uv_timer_stop(timer_.get());
  if (delayMs == 0) return;
  const auto ring = [](uv_timer_t* timer) {
    auto& self = *static_cast<NetTimer*>(timer->data);
    self.realm_.surroundings().markBusy();
    const v8::HandleScope scope(self.realm_.isolate());
    self.emit(NetEvent::kRing);
  };
  uv_update_time(timer_->loop);
  uv_timer_start(timer_.get(), ring, delayMs, 0);
}

bool NetTimer::isOverdue() {
  uv_update_time(timer_->loop);
  return uv_is_active(reinterpret_cast<uv_handle_t*>(timer_.get())) != 0 && uv_timer_get_due_in(timer_.get()) == 0;
}

}  // namespace bulkhead::js

#include "js-api/hosted/host_line.h"

#include <kj/debug.h>
#include <poll.h>

#include <algorithm>

namespace bulkhead::js {

using ipc::Frame;

HostLine::Deferred::Deferred(const Frame& frame)
    : head_(frame), name_(frame.name), text_(frame.text), value_(frame.value.begin(), frame.value.end()) {}

Frame HostLine::Deferred::frame() const {
  Frame frame = head_;
  frame.name = name_;
  frame.text = text_;
  frame.value = value_;
  return frame;
}

void HostLine::hangUp() {
  doorbell_.reset();
  channel_.reset();
  deferred_.clear();
  spinPolicy_ = {};
}

void HostLine::send(Frame frame) {
  frame.spunMicroseconds = std::min<int64_t>(spinPolicy_.takeSpun() / std::chrono::microseconds(1), UINT16_MAX);
  const uint64_t turn = realm_.surroundings().vitals().turns;
  if (std::exchange(turnOfLastFrame_, turn) != turn) frame.flags |= Frame::kIsNewTurn;
  isSending_ = true;
  for (size_t sent = 0; !channel_->write(frame, sent);) {
    // They would count as work, and leave this spinning.
    while (const auto other = read()) defer(*other);
    awaitWork();
  }
  isSending_ = false;
}

std::optional<Frame> HostLine::read() {
  const auto frame = channel_->read(SIZE_MAX);
  if (frame) onRead_(*frame);
  return frame;
}

Frame HostLine::awaitFrame() {
  while (true) {
    if (const auto frame = read()) return *frame;
    awaitWork();
  }
}

HostLine::Deferred HostLine::takeDeferred() {
  Deferred first = std::move(deferred_.front());
  deferred_.pop_front();
  return first;
}

std::optional<HostLine::Deferred> HostLine::takeDeferred(const std::function<bool(const Frame&)>& matches) {
  const auto found = std::ranges::find_if(deferred_, matches, &Deferred::frame);
  if (found == deferred_.end()) return std::nullopt;
  Deferred taken = std::move(*found);
  deferred_.erase(found);
  return taken;
}

bool HostLine::spin() {
  return spinPolicy_.spinUntil(ipc::kSandboxSpin, [this] { return channel_->hasWork(); });
}

void HostLine::awaitWork() {
  if (spin() || !channel_->trySleep()) return;
  pollfd watch{.fd = channel_->doorbell(), .events = POLLIN, .revents = 0};
  if (poll(&watch, 1, -1) > 0) return answerDoorbell();
  realm_.surroundings().serveRequests();
}

void HostLine::answerDoorbell() {
  if (!channel_->answerDoorbell()) realm_.surroundings().exit(0, "");
}

void HostLine::watchDoorbell() {
  doorbell_.reset(new uv_poll_t);
  KJ_ASSERT(uv_poll_init(&realm_.surroundings().loop(), doorbell_.get(), channel_->doorbell()) == 0);
  doorbell_->data = this;
  // It is no work of the script's.
  uv_unref(reinterpret_cast<uv_handle_t*>(doorbell_.get()));
  uv_poll_start(doorbell_.get(), UV_READABLE, [](uv_poll_t* poll, int /*status*/, int /*events*/) {
    auto& self = *static_cast<HostLine*>(poll->data);
    self.realm_.surroundings().markBusy();
    self.answerDoorbell();
  });
}

bool HostLine::trySleep(bool listens, bool spins) {
  if (!doorbell_) watchDoorbell();
  return !listens || (deferred_.empty() && !(spins && spin()) && channel_->trySleep());
}

}  // namespace bulkhead::js

#include "clients/cpp/core/host_values.h"
#include "clients/cpp/core/hosted_sandbox.h"

// Whatever is the host's own is declared outside the actions here, and so is destroyed with the lock free.
namespace bulkhead::core {

void Reply::withHostCalls(const auto& action) const {
  const auto sandbox = sandbox_.lock();
  if (!sandbox || sandbox->hub_->isInForkedChild()) return;
  const Lock lock(sandbox->mutex_);
  action(sandbox->hostCalls_);
}

void Reply::defer() const {
  withHostCalls([&](HostCalls& calls) { calls.defer(ticket_); });
}

bool Reply::hasRoom() const {
  bool result = false;
  withHostCalls([&](HostCalls& calls) { result = calls.hasRoomFor(ticket_); });
  return result;
}

void Reply::onRoom(std::move_only_function<void()> give) const {
  withHostCalls([&](HostCalls& calls) { calls.awaitRoom(ticket_, give); });
}

void Reply::whenAbandoned(std::move_only_function<void()> onAbandoned) const {
  withHostCalls([&](HostCalls& calls) { calls.watchForAbandoning(ticket_, onAbandoned); });
}

std::stop_token Reply::signal() const {
  std::stop_token signal;
  withHostCalls([&](HostCalls& calls) { signal = calls.signalOf(caller_.id); });
  if (signal.stop_possible()) return signal;
  std::stop_source over;
  over.request_stop();
  return over.get_token();
}

void Reply::value(const Outgoing& value) const {
  withHostCalls([&](HostCalls& calls) { calls.answerWithValue(ticket_, value, caller_.maxValueBytes); });
}

void Reply::module(std::optional<std::string_view> source) const { value({.clone = encodeModule(source)}); }

void Reply::fail(Cause cause) const {
  HostCalls::Remains remains;
  withHostCalls([&](HostCalls& calls) { remains = calls.answerWithError(ticket_, "Error", std::nullopt, {}, cause); });
}

void Reply::fail(std::string_view name, std::string_view message, Cause cause, Bytes fields) const {
  HostCalls::Remains remains;
  withHostCalls([&](HostCalls& calls) { remains = calls.answerWithError(ticket_, name, message, fields, cause); });
}

void Reply::unreadable(std::string_view why) const {
  const auto sandbox = sandbox_.lock();
  if (sandbox && !sandbox->hub_->isInForkedChild()) sandbox->unreadable(why);
}

}  // namespace bulkhead::core

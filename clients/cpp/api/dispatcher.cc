#include "clients/cpp/api/dispatcher.h"

#include <kj/io.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <ranges>

#include "clients/cpp/clone/tree.h"
#include "ipc/base/system.h"

namespace bulkhead::inline client {
namespace {

/** It goes on until all that was pending has failed, so that no future is left without its answer. */
void pump(const std::stop_token& stop, const std::shared_ptr<core::Runtime>& runtime, int alarm) {
  const kj::AutoCloseFd owned(alarm);
  const std::stop_callback wake(stop, [alarm] { eventfd_write(alarm, 1); });
  while (!stop.stop_requested() || runtime->isPending()) {
    std::array<pollfd, 2> watched{{{runtime->descriptor(), POLLIN, 0}, {alarm, POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    do runtime->poll();
    while (runtime->spin());
  }
}

/** Undefined if it cannot be read, which must not hide the failure. */
Value readThrown(Bytes clone) try {
  if (clone.empty()) return {};
  const Value::Array parts = clone::decode(clone, clone.size()).asArray();
  std::optional<Value> thrown;
  if (parts.size() > 1) thrown = parts[1];
  const Value::Array& errors = parts.at(0).asArray();
  if (errors.size() > clone::kMaxDepth) return {};
  for (const Value& error : std::views::reverse(errors)) {
    Value::Object fields = error.as<Value::Object>();
    if (thrown) fields.emplace_back("cause", *thrown);
    thrown = std::move(fields);
  }
  return thrown.value_or(Value());
} catch (const std::exception&) {
  return {};
}

}  // namespace

SandboxError toError(core::CallFailure failure) {
  const auto cause = std::static_pointer_cast<std::exception_ptr>(failure.cause);
  return SandboxError(failure.message, {.reason = failure.reason,
                                        .name = std::move(failure.name),
                                        .stack = std::move(failure.stack),
                                        .logs = std::move(failure.logs),
                                        .usage = failure.usage,
                                        .cause = cause ? *cause : nullptr,
                                        .isRuntimeGone = failure.isRuntimeGone,
                                        .thrown = readThrown(failure.thrown),
                                        .exitCode = failure.exitCode});
}

Dispatcher::Dispatcher(std::shared_ptr<core::Runtime> runtime) : runtime_(std::move(runtime)), process_(getpid()) {}

Dispatcher::~Dispatcher() {
  runtime_->close();
  if (!thread_) return;
  if (getpid() != process_) {
    // A forked child has no such thread to join.
    std::ignore = thread_.release();
  } else if (thread_->get_id() == std::this_thread::get_id()) {
    // A callback had the last handle.
    thread_->request_stop();
    thread_->detach();
  }
}

void Dispatcher::startThread() {
  std::call_once(hasThread_, [this] {
    kj::AutoCloseFd alarm(checked(eventfd(0, EFD_CLOEXEC), "eventfd"));
    thread_ = std::make_unique<std::jthread>(pump, runtime_, alarm.get());
    alarm.release();
  });
}

}  // namespace bulkhead::inline client

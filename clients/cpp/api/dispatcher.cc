#include "clients/cpp/api/dispatcher.h"

#include <unistd.h>

#include <ranges>

#include "clients/cpp/clone/tree.h"

namespace bulkhead::inline client {
namespace {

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
                                        .exitCode = failure.exitCode,
                                        .isSandboxClosed = failure.isSandboxClosed,
                                        .fileError = failure.fileError});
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
    // It goes on until all that was pending has failed, so that no future is left without its answer.
    thread_ =
        std::make_unique<std::jthread>([runtime = runtime_](const std::stop_token& stop) { runtime->serve(stop); });
  });
}

}  // namespace bulkhead::inline client

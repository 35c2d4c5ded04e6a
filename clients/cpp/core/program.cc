#include "clients/cpp/core/program.h"

namespace bulkhead::core {

void Program::run(const ExecOptions& options, Done<ExecResult> done, const Blocking* blocking) {
  const Spec spec = specOf(options, hub_->caps());
  Lock lock(mutex_);
  // Until it is under way there is nothing for anybody else to do, even if it is not to block.
  const Driving driving(*this);
  done_ = completion(std::move(done), blocking);
  outside(lock, [&] { watch_ = watch(options.stop); });
  if (admit()) hub_->send(request::exec(*id_, spec, options.source, options.input));
  if (blocking == nullptr) return;
  Wait wait(*blocking);
  drive(lock, wait, [this] { return isSettled_; });
}

void Program::onStopRequested() {
  const std::string message = "the program was cancelled";
  if (std::exchange(isCancelled_, true)) return;
  if (id_) return hub_->send(request::stop(*id_, Reason::kTerminated, message));
  endHere({.reason = Reason::kTerminated, .message = message});
}

void Program::onEvent(Event& event) {
  if (const auto* output = std::get_if<Event::Output>(&event.what)) {
    (output->isError ? result_.err : result_.out).append(output->text);
  }
}

bool Program::step(Lock& lock) {
  if (!ending_ || isSettled_) return false;
  isSettled_ = true;
  outside(lock, [done = std::move(done_), watch = std::move(watch_), result = takeResult()] mutable {
    done(std::move(result));
  });
  return true;
}

Result<ExecResult> Program::takeResult() {
  const CallFailure& failure = ending_->failure;
  const Reason reason = isCancelled_ && ending_->isUnanswered ? Reason::kTerminated : failure.reason;
  if (!ending_->hasRun && (!isCancelled_ || reason != Reason::kTerminated)) return std::unexpected(failure);
  static_cast<Outcome&>(result_) = {failure.usage, reason};
  // That of any stop, as on the command line.
  result_.exitCode = ending_->hasRun ? ending_->exitCode : 3;
  result_.error = failure.message;
  return std::move(result_);
}

}  // namespace bulkhead::core

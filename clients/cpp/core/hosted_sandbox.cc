#include "clients/cpp/core/hosted_sandbox.h"

#include "clients/cpp/core/host_values.h"

namespace bulkhead::core {
namespace {

constexpr std::chrono::seconds kLongestWaitForPlace{10};
constexpr std::chrono::seconds kLongestFreeze{30};

ipc::Frame::Kind frameKindOf(Call::Kind kind) {
  if (kind == Call::kCall) return ipc::Frame::kCall;
  return kind == Call::kRun ? ipc::Frame::kRun : ipc::Frame::kLoad;
}

}  // namespace

HostedSandbox::HostedSandbox(std::shared_ptr<Hub> hub, SandboxOptions options)
    : Hosted(std::move(hub)),
      spec_(specOf(options, hub_->caps())),
      configuration_(encodeConfiguration(options, spec_.bounds[Limit::kHostCalls])),
      hostCalls_(*this, options),
      openingStop_(options.stop) {}

// Opening

void HostedSandbox::prepare(ipc::Frame frame) {
  frame.call = Calls::kSetUp;
  frame.size = spec_.bounds.maxValueBytes();
  Calls::Job job{HeldFrame(frame), spec_.bounds};
  if (frame.kind == ipc::Frame::kFreeze) {
    // It collects the garbage, which is our work and not the script's.
    job.bounds[Limit::kCpu] = job.bounds[Limit::kBlock] = kUnlimited;
    job.bounds[Limit::kWall] = Milliseconds(kLongestFreeze).count();
  }
  calls_.enqueue(std::move(job));
}

void HostedSandbox::open(Done<void> done, const Blocking* blocking, const std::function<void()>& launch) {
  Lock lock(mutex_);
  const Driving driving(*this);
  opened_ = completion(std::move(done), blocking);
  calls_.setQueuedBlocking(blocking != nullptr);
  outside(lock, [&] {
    openingWatch_ = watch(openingStop_);
    launch();
  });
  if (blocking == nullptr) return;
  if (blocking->holdsUpAnswers) placeDeadline_ = Clock::now() + kLongestWaitForPlace;
  Wait wait(*blocking);
  drive(lock, wait, [this] { return !isOpening(); });
  tidy(lock);
}

void HostedSandbox::spawnFrom(uint32_t templateId) {
  const Lock lock(mutex_);
  if (admit()) hub_->send(request::spawn(*id_, spec_, templateId));
}

void HostedSandbox::refuse(CallFailure why) {
  const Lock lock(mutex_);
  endHere(std::move(why));
}

void HostedSandbox::onOpened(std::span<kj::AutoCloseFd> descriptors) {
  if (stop_) return;
  try {
    // The kernel drops those that the process has no room for.
    if (descriptors.size() != 2) throw std::runtime_error("it has too many open files (see `ulimit -n`)");
    channel_.emplace(ipc::Channel::Side::kHost, descriptors[0], kj::mv(descriptors[1]));
    send(HeldFrame({.kind = ipc::Frame::kConfigure, .value = configuration_}));
  } catch (const std::runtime_error& error) {
    giveUpOpening("the host cannot take another " + noun() + ": " + error.what());
  }
}

void HostedSandbox::giveUpOpening(std::string message) {
  openingFailure_ = {.reason = Reason::kOverloaded, .message = message};
  stop(Reason::kTerminated, std::move(message));
}

void HostedSandbox::onCallFailed(const CallFailure& failure) {
  if (!isOpening() || openingFailure_) return;
  openingFailure_ = failure;
  stop(Reason::kTerminated, "its set-up failed");
}

void HostedSandbox::finishOpening(Lock& lock) {
  if (ending_ && !openingFailure_) openingFailure_ = ending_->failure;
  Result<void> result = openingFailure_ ? Result<void>(std::unexpect, *openingFailure_) : Result<void>();
  Completion<void> done = std::exchange(opened_, {});
  onOpeningOver();
  outside(lock,
          [done = std::move(done), watch = std::move(openingWatch_), &result] mutable { done(std::move(result)); });
}

// Calling

size_t HostedSandbox::maxValueBytes(const Limits& limits) const {
  return (limits.valueBytes ? boundsOfCall(limits, spec_.bounds, hub_->caps()) : spec_.bounds).maxValueBytes();
}

void HostedSandbox::call(const Call& call, Done<Bytes> done, const Blocking* blocking) {
  hub_->checkProcess();
  if (call.name.size() + call.source.size() > kLongestText) throw std::invalid_argument("the source is over 512 MB");
  const Bounds bounds = boundsOfCall(call.limits, spec_.bounds, hub_->caps());
  Calls::Job job{.frame = HeldFrame({.kind = frameKindOf(call.kind),
                                     .size = bounds.maxValueBytes(),
                                     .name = call.name,
                                     .text = call.source,
                                     .value = call.value}),
                 .bounds = bounds,
                 .done = completion(std::move(done), blocking),
                 .stop = call.stop,
                 .watch = watch(call.stop),
                 .isBlocking = blocking != nullptr};
  const auto self = shared_from_this();
  Lock lock(mutex_);
  if (blocking == nullptr) {
    calls_.submit(std::move(job));
    return outbox_.own();
  }

  if (isDriver()) throw std::logic_error("a sandbox cannot be called synchronously while it waits for the caller");
  Wait wait(*blocking);
  if (!awaitTurn(lock, wait, [&] { return call.stop.stop_requested(); })) {
    lock.unlock();
    return job.done(std::unexpected(CallFailure{.reason = Reason::kTerminated, .message = "the call was cancelled"}));
  }
  const Driving driving(*this);
  calls_.submit(std::move(job));
  drive(lock, wait, [this, blocking] {
    const Calls::Job* running = calls_.running();
    if (blocking->holdsUpAnswers && running != nullptr && !running->isBlocking && hostCalls_.anyOfRunningCall()) {
      calls_.withdraw(&Calls::Job::isBlocking,
                      {.message = "a synchronous call cannot wait for an earlier call that awaits the host"});
    }
    return !calls_.hasBlockingJob();
  });
  tidy(lock);
}

void HostedSandbox::send(HeldFrame frame) {
  outbox_.send(*channel_, std::move(frame));
  if (outbox_.size() == 0) return;
  // Each host call has two answers at most, and is in flight until they are read.
  if (static_cast<double>(outbox_.size()) > 2 * (hostCalls_.mostInFlight() + 1))
    return violate("calls, and read no answers");
  // Whoever waits for the sandbox must now wait for room too.
  if (!isDriver()) notify();
}

Clock::time_point HostedSandbox::deadline() const {
  if (isListening()) return calls_.clock().nextLook();
  return isAwaitingPlace() ? placeDeadline_ : kNever;
}

void HostedSandbox::onDeadline() {
  if (!isListening()) {
    return giveUpOpening("no place came free for a synchronous spawn (maxSandboxes, or the server's --jobs)");
  }
  calls_.clock().look(Clock::now());
  calls_.checkDeadline();
}

bool HostedSandbox::awaitsSupervisor() const {
  return !ending_ && (isOpening() || stop_ || usagesAnswered_ < usagesAsked_);
}

// Events and steps

void HostedSandbox::onEvent(Event& event) {
  if (std::holds_alternative<Event::Opened>(event.what)) {
    onOpened(event.descriptors);
  } else if (std::holds_alternative<Event::Frozen>(event.what)) {
    isFrozen_ = true;
  } else if (const auto* output = std::get_if<Event::Output>(&event.what)) {
    if (!isAtFault_) calls_.onWorkerOutput(*output);
  } else if (const auto* usage = std::get_if<Usage>(&event.what)) {
    usage_ = *usage;
    calls_.onUsage(++usagesAnswered_);
  } else if (ending_) {
    onEnded();
  }
}

void HostedSandbox::onEnded() {
  CallFailure& failure = ending_->failure;
  if (ending_->hasRun) usage_ = failure.usage;
  failure.usage = usage_;
  const bool hasExited = failure.reason == Reason::kCompleted || failure.reason == Reason::kError;
  if (ending_->hasRun && hasExited && !stop_) failure.exitCode = ending_->exitCode;
  // It may have died of something else first, which does not undo what it did.
  if (stop_ && (isAtFault_ || ending_->isUnanswered) && failure.reason != stop_->reason) {
    failure.reason = stop_->reason;
    failure.message = stop_->message;
  }
  outbox_.clear();
  calls_.onEnded();
  if (calls_.running() == nullptr && !hasDriver()) dropChannel();
}

bool HostedSandbox::step(Lock& lock) {
  if (calls_.stepAside(lock)) return true;
  if (usageWaiters_.empty() || !hasUsage(usageWaiters_.front().number)) {
    return calls_.running() != nullptr ? calls_.stepRunning(lock) : stepWithNoCall(lock);
  }
  Completion<Usage> done = std::move(usageWaiters_.front().done);
  usageWaiters_.pop_front();
  outside(lock, [done = std::move(done), usage = usage_] mutable { done(usage); });
  return true;
}

bool HostedSandbox::stepWithNoCall(Lock& lock) {
  if (stop_ && !ending_) return false;
  if (calls_.isBusy()) return calls_.stepQueue(lock);
  if ((ending_ || isFrozen_) && (hostCalls_.hasHost() || channel_)) {
    dropChannel();
    hostCalls_.release(lock);
  } else if (isOpening() && (ending_ || isFrozen_ || channel_)) {
    finishOpening(lock);
  } else if (ending_ && !closers_.empty()) {
    Completion<Outcome> done = std::move(closers_.front());
    closers_.pop_front();
    outside(lock, [done = std::move(done), outcome = outcome()] mutable { done(outcome); });
  } else {
    return false;
  }
  return true;
}

bool HostedSandbox::isQuiet() const {
  return calls_.isQuiet() && !isOpening() && usageWaiters_.empty() && closers_.empty() &&
         !(ending_ && (hostCalls_.hasHost() || channel_));
}

/** A host that only ever blocks has no `poll` to do this. */
void HostedSandbox::tidy(Lock& lock) {
  while (ending_ && step(lock)) {
  }
}

// Stopping

void HostedSandbox::onStopRequested() {
  if (isOpening() && openingStop_.stop_requested()) {
    stop(Reason::kTerminated, "the making of the " + noun() + " was cancelled");
  } else if (calls_.running() != nullptr && calls_.running()->stop.stop_requested()) {
    stop(Reason::kTerminated, "the call was cancelled");
  }
  calls_.noteCancellation();
}

void HostedSandbox::onInterrupted() {
  const CallFailure why{.reason = Reason::kTerminated, .message = "the wait was interrupted"};
  if (isOpening() || (calls_.running() != nullptr && calls_.running()->isBlocking))
    return stop(why.reason, why.message);
  calls_.withdraw(&Calls::Job::isBlocking, why);
}

void HostedSandbox::stop(Reason reason, std::string message) {
  const bool isFault = reason == Reason::kViolation || reason == Reason::kOutput;
  isAtFault_ = isAtFault_ || isFault;
  if (stop_ || (ending_ && !isFault)) return;
  stop_ = {.reason = reason, .message = std::move(message)};
  calls_.onStopping();
  outbox_.clear();
  if (ending_) {
    onEnded();
  } else if (id_) {
    hub_->send(request::stop(*id_, reason, stop_->message));
  } else {
    endHere(*stop_);
  }
  notify();
}

void HostedSandbox::violate(std::string_view what) {
  stop(Reason::kViolation, "it sent its host " + std::string(what));
}

CallFailure HostedSandbox::unreadable(std::string_view why) {
  hub_->checkProcess();
  const Lock lock(mutex_);
  const std::string message = "it sent its host a value that cannot be read: " + std::string(why);
  stop(Reason::kViolation, message);
  return {.reason = Reason::kViolation, .message = message, .usage = usage_};
}

void HostedSandbox::close(Done<Outcome> done, const Blocking* blocking) {
  if (hub_->isInForkedChild()) {
    if (done && blocking != nullptr) done(Outcome{{}, Reason::kTerminated});
    return;
  }
  const auto self = shared_from_this();
  Lock lock(mutex_);
  const bool isBusy = calls_.isBusy();
  stop(isBusy ? Reason::kTerminated : Reason::kCompleted, isBusy ? "it was closed during a call" : "");
  if (!isBusy) hostCalls_.release(lock);
  if (blocking == nullptr) {
    if (done) closers_.push_back(completion(std::move(done), blocking));
    return notify();
  }
  Wait wait(*blocking);
  await(lock, wait, [this] { return ending_.has_value(); });
  if (!hasDriver()) {
    const Driving driving(*this);
    tidy(lock);
  }
  const Outcome result = outcome();
  lock.unlock();
  if (done) done(result);
}

bool HostedSandbox::isClosed() const {
  if (hub_->isInForkedChild()) return true;
  const Lock lock(mutex_);
  return isEnding();
}

std::optional<CallFailure> HostedSandbox::whyClosed() const {
  if (openingFailure_) return openingFailure_;
  if (!ending_ && !stop_) return std::nullopt;
  CallFailure why = ending_ ? ending_->failure : *stop_;
  if (why.isRuntimeGone || isOpening()) return why;
  const std::string cause = why.message.empty() ? "" : ": " + why.message;
  return CallFailure{.reason = why.reason,
                     .message = "the " + noun() + " is closed" + cause,
                     .usage = usage_,
                     .exitCode = why.exitCode};
}

Outcome HostedSandbox::outcome() const { return {usage_, ending_ ? ending_->failure.reason : stop_->reason}; }

// Usage

uint64_t HostedSandbox::askForUsage(bool rest) {
  if (id_) hub_->send(request::usage(*id_, rest));
  return ++usagesAsked_;
}

void HostedSandbox::usage(Done<Usage> done, const Blocking* blocking) {
  hub_->checkProcess();
  const auto self = shared_from_this();
  Lock lock(mutex_);
  const uint64_t number = askForUsage(false);
  if (blocking == nullptr) {
    usageWaiters_.emplace_back(number, completion(std::move(done), blocking));
    return notify();
  }
  Wait wait(*blocking);
  await(lock, wait, [&] { return hasUsage(number); });
  const Usage result = usage_;
  lock.unlock();
  done(result);
}

}  // namespace bulkhead::core

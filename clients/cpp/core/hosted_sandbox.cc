#include "clients/cpp/core/hosted_sandbox.h"

#include "clients/cpp/core/host_values.h"

namespace bulkhead::core {
namespace {

constexpr std::chrono::seconds kLongestWaitForPlace{10};
constexpr std::chrono::seconds kLongestFreeze{30};

}  // namespace

HostedSandbox::HostedSandbox(std::shared_ptr<Hub> hub, SandboxOptions options)
    : Hosted(std::move(hub)),
      spec_(specOf(options, hub_->caps())),
      host_(std::move(options.host)),
      hasLoadModule_(options.hasLoadModule),
      hasFetch_(options.hasFetch),
      hasLog_(options.hasLog),
      configuration_(encodeConfiguration(options, spec_.bounds.hostCalls)),
      openingStop_(options.stop) {
  modules_ = std::move(options.modules);
  for (size_t i = 0; const HostFunction& function : options.functions) {
    if (!functions_.emplace(function.name, Function{i++, "host." + function.name}).second) {
      throw std::invalid_argument("there are two host functions named \"" + function.name + "\"");
    }
  }
}

// Opening

void HostedSandbox::prepare(const ipc::Frame& frame) {
  Job& job = queue_.emplace_back(HeldFrame(frame), spec_.bounds);
  if (frame.kind == ipc::Frame::kFreeze) {
    // It collects the garbage, which is our work and not the script's.
    job.bounds.cpuMs = job.bounds.blockMs = kUnlimited;
    job.bounds.wallMs = Milliseconds(kLongestFreeze).count();
  }
  job.frame.own();
  queuedBytes_ += job.frame.bytes();
}

void HostedSandbox::open(Done<void> done, const Blocking* blocking, const std::function<void()>& launch) {
  Lock lock(mutex_);
  const Driving driving(*this);
  opened_ = completion(std::move(done), blocking);
  for (Job& job : queue_) job.isBlocking = blocking != nullptr;
  outside(lock, [&] {
    openingWatch_ = watch(openingStop_);
    launch();
  });
  if (blocking == nullptr) return;
  if (blocking->holdsUpAnswers) deadline_ = Clock::now() + kLongestWaitForPlace;
  Wait wait(*blocking);
  drive(lock, wait, [this] { return !isOpening(); });
  tidy(lock);
}

void HostedSandbox::spawnFrom(uint32_t templateId) {
  const Lock lock(mutex_);
  if (admit()) hub_->send(request::spawn(*id_, spec_, templateId));
}

void HostedSandbox::refuse(Failure why) {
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

void HostedSandbox::finishOpening(Lock& lock) {
  if (ending_ && !openingFailure_) openingFailure_ = ending_->failure;
  Result<void> result = openingFailure_ ? Result<void>(std::unexpect, *openingFailure_) : Result<void>();
  Completion<void> done = std::exchange(opened_, {});
  onOpeningOver();
  outside(lock,
          [done = std::move(done), watch = std::move(openingWatch_), &result] mutable { done(std::move(result)); });
}

// Events and steps

void HostedSandbox::onEvent(Event& event) {
  if (std::holds_alternative<Event::Opened>(event.what)) {
    onOpened(event.descriptors);
  } else if (std::holds_alternative<Event::Frozen>(event.what)) {
    isFrozen_ = true;
  } else if (const auto* output = std::get_if<Event::Output>(&event.what)) {
    if (!isAtFault_ && !transcript_.addWorkerOutput(output->isError, output->text)) stopForOutput();
  } else if (const auto* usage = std::get_if<Usage>(&event.what)) {
    usage_ = *usage;
    if (++usagesAnswered_ == answerNeedsUsage_) transcript_.endWorkerLines();
  } else if (ending_) {
    onEnded();
  }
}

void HostedSandbox::onEnded() {
  Failure& failure = ending_->failure;
  if (ending_->hasRun) usage_ = failure.usage;
  failure.usage = usage_;
  // It may have died of something else first, which does not undo what it did.
  if (isAtFault_ && failure.reason != stop_->reason) {
    failure.reason = stop_->reason;
    failure.message = stop_->message;
  }
  leaveBoard();
  outbox_.clear();
  transcript_.endWorkerLines();
  if (!running_ && !hasDriver()) dropChannel();
}

bool HostedSandbox::step(Lock& lock) {
  if (std::exchange(hasCancellations_, false)) {
    withdraw([](const Job& job) { return job.stop.stop_requested(); },
             {.reason = Reason::kTerminated, .message = "the call was cancelled"});
  }
  if (!rejected_.empty()) {
    auto [job, why] = std::move(rejected_.front());
    rejected_.pop_front();
    settle(lock, std::move(job), std::unexpected(std::move(why)));
  } else if (transcript_.hasWorkerLine()) {
    const Log line = transcript_.takeWorkerLine();
    log(lock, line.level, line.text);
  } else if (!usageWaiters_.empty() && hasUsage(usageWaiters_.front().number)) {
    Completion<Usage> done = std::move(usageWaiters_.front().done);
    usageWaiters_.pop_front();
    outside(lock, [done = std::move(done), usage = usage_] mutable { done(usage); });
  } else {
    return running_ ? stepCall(lock) : stepWithNoCall(lock);
  }
  return true;
}

bool HostedSandbox::stepWithNoCall(Lock& lock) {
  if (stop_ && !ending_) return false;
  if (!queue_.empty()) {
    if (ending_) {
      settle(lock, takeQueued(), std::unexpected(*whyClosed()));
    } else if (channel_) {
      start(takeQueued());
    } else {
      return false;
    }
  } else if ((ending_ || isFrozen_) && (host_ || channel_)) {
    dropChannel();
    release(lock);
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
  return !running_ && queue_.empty() && rejected_.empty() && !isOpening() && usageWaiters_.empty() &&
         closers_.empty() && !transcript_.hasWorkerLine() && !(ending_ && (host_ || channel_));
}

void HostedSandbox::release(Lock& lock) {
  modules_.clear();
  if (host_) outside(lock, [host = std::move(host_)] {});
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
  } else if (running_ && running_->stop.stop_requested()) {
    stop(Reason::kTerminated, "the call was cancelled");
  }
  hasCancellations_ = true;
}

void HostedSandbox::onInterrupted() {
  const Failure why{.reason = Reason::kTerminated, .message = "the wait was interrupted"};
  if (isOpening() || (running_ && running_->isBlocking)) return stop(why.reason, why.message);
  withdraw(&Job::isBlocking, why);
}

void HostedSandbox::stop(Reason reason, std::string message) {
  const bool isFault = reason == Reason::kViolation || reason == Reason::kOutput;
  isAtFault_ = isAtFault_ || isFault;
  if (stop_ || (ending_ && !isFault)) return;
  stop_ = {.reason = reason, .message = std::move(message)};
  answer_.reset();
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

void HostedSandbox::stopForOutput() {
  const double limit = (running_ ? running_->bounds : spec_.bounds).outputBytes;
  stop(Reason::kOutput, "it logged more than " + numberText(limit) + " bytes in one call (limits.outputBytes)");
}

void HostedSandbox::violate(std::string_view what) {
  stop(Reason::kViolation, "it sent its host " + std::string(what));
}

Failure HostedSandbox::unreadable(std::string_view why) {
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
  const bool isBusy = running_ || !queue_.empty();
  stop(isBusy ? Reason::kTerminated : Reason::kCompleted, isBusy ? "it was closed during a call" : "");
  if (!isBusy) release(lock);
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
  return stop_ || ending_;
}

std::optional<Failure> HostedSandbox::whyClosed() const {
  if (openingFailure_) return openingFailure_;
  if (!ending_ && !stop_) return std::nullopt;
  Failure why = ending_ ? ending_->failure : *stop_;
  if (why.isRuntimeGone || isOpening()) return why;
  const std::string cause = why.message.empty() ? "" : ": " + why.message;
  return Failure{.reason = why.reason, .message = "the " + noun() + " is closed" + cause, .usage = usage_};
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

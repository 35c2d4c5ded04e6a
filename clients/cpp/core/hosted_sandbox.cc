#include "clients/cpp/core/hosted_sandbox.h"

#include "clients/cpp/core/host_values.h"

namespace bulkhead::core {
namespace {

constexpr std::chrono::seconds kLongestWaitForPlace{10};
constexpr std::chrono::seconds kLongestFreeze{30};

/** Dropped links wait for another frame to go with, until there are so many. */
constexpr size_t kMostUnsentLinks = 256;

static_assert(std::to_underlying(Call::kRun) == std::to_underlying(ipc::Frame::kRun) &&
              std::to_underlying(Call::kCancel) == std::to_underlying(ipc::Frame::kCancel));

/** A frame has zero for no limit. */
float toFrame(double milliseconds) { return milliseconds > 1e12 ? 0 : static_cast<float>(milliseconds); }

ipc::Frame withLimits(ipc::Frame frame, const Bounds& bounds, bool isLive) {
  frame.size = bounds.maxValueBytes();
  frame.longestLog = bounds.longestLog();
  if (!isLive) return frame;
  frame.cpuMs = toFrame(bounds[Limit::kCpu]);
  frame.blockMs = toFrame(bounds[Limit::kBlock]);
  return frame;
}

CallFailure whyDraining() {
  return {.reason = Reason::kTerminated, .message = "the runtime is closing", .isRuntimeGone = true};
}

}  // namespace

HostedSandbox::HostedSandbox(std::shared_ptr<Hub> hub, Role role, Spec spec, SandboxOptions& options)
    : Hosted(std::move(hub)),
      role_(role),
      spec_(std::move(spec)),
      fileList_(fileListOf(options)),
      configuration_(encodeConfiguration(options)),
      hostCalls_(*this, options),
      openingStop_(options.stop) {
  if (spec_.isLive && role != Role::kSandbox)
    throw std::invalid_argument("a " + noun() + " cannot be live: only a sandbox can");
}

std::string HostedSandbox::noun() const {
  constexpr std::array kNouns{"sandbox", "template", "program"};
  return kNouns.at(std::to_underlying(role_));
}

// Opening

void HostedSandbox::prepare(ipc::Frame frame) {
  frame.call = Calls::kSetUp;
  Calls::Job job{HeldFrame(withLimits(frame, spec_.bounds, false)), spec_.bounds};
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
  opensBlocking_ = blocking != nullptr;
  calls_.setQueuedBlocking(opensBlocking_);
  if (role_ != Role::kTemplate) standing_ = hub_->tally().queued.enter();
  if (hub_->tally().isDraining) endHere(whyDraining());
  outside(lock, [&] {
    openingWatch_ = watch(openingStop_);
    launch();
  });
  if (blocking == nullptr) return;
  if (blocking->holdsUpAnswers && role_ != Role::kProgram) placeDeadline_ = Clock::now() + kLongestWaitForPlace;
  Wait wait(*blocking);
  drive(lock, wait, [this] { return !isOpening(); });
  tidy(lock);
}

void HostedSandbox::spawnFrom(uint32_t templateId) {
  const Lock lock(mutex_);
  if (admit()) hub_->send(request::spawn(*id_, spec_, std::move(fileList_), templateId));
}

void HostedSandbox::refuse(CallFailure why) {
  const Lock lock(mutex_);
  endHere(std::move(why));
}

void HostedSandbox::onOpened(std::span<kj::AutoCloseFd> descriptors) {
  if (stop_) return;
  if (standing_) standing_ = hub_->tally().sandboxes.enter();
  if (!hasChannel()) return;
  try {
    // The kernel drops those that the process has no room for.
    if (descriptors.size() != 2) throw std::runtime_error("it has too many open files (see `ulimit -n`)");
    channel_.emplace(ipc::Channel::Side::kHost, descriptors[0], kj::mv(descriptors[1]));
    const double hostCalls = spec_.bounds[Limit::kHostCalls];
    const ipc::Frame configuration{.kind = ipc::Frame::kConfigure,
                                   .flags = isLive() ? uint8_t{ipc::Frame::kIsLive} : uint8_t{0},
                                   .id = hostCalls > UINT32_MAX ? 0 : static_cast<uint32_t>(hostCalls),
                                   .value = configuration_};
    send(HeldFrame(withLimits(configuration, spec_.bounds, spec_.isLive)));
  } catch (const std::runtime_error& error) {
    giveUpOpening("the host cannot take another " + noun() + ": " + error.what());
  }
}

void HostedSandbox::giveUpOpening(std::string message) {
  openingFailure_ = {.reason = Reason::kOverloaded, .message = message};
  stop(Reason::kTerminated, std::move(message));
}

void HostedSandbox::onCallFailed(const CallFailure& failure) {
  if (role_ != Role::kTemplate || !isOpening() || openingFailure_) return;
  openingFailure_ = failure;
  stop(Reason::kTerminated, "its set-up failed");
}

void HostedSandbox::finishOpening(Lock& lock) {
  opensBlocking_ = false;
  if (ending_ && !openingFailure_ && role_ != Role::kProgram) openingFailure_ = ending_->failure;
  if (openingFailure_) openingFailure_->isSandboxClosed = true;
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

void HostedSandbox::call(const Call& call, Done<Incoming> done, const Blocking* blocking) {
  if (call.kind == Call::kEval) hub_->tally().hasSeenCell = true;
  callLink(call, {}, spec_.bounds, std::move(done), blocking);
}

void HostedSandbox::callLink(const Call& call, Target target, const Bounds& usual, Done<Incoming> done,
                             const Blocking* blocking) {
  hub_->checkProcess();
  if (call.name.size() + call.source.size() > kLongestText) throw std::invalid_argument("the source is over 512 MB");
  const Bounds bounds = boundsOfCall(call.limits, usual, hub_->caps());
  const ipc::Frame frame{.kind = static_cast<ipc::Frame::Kind>(call.kind),
                         .flags = call.value.loans ? uint8_t{ipc::Frame::kHasLinks} : uint8_t{0},
                         .target = target.id,
                         .name = call.name,
                         .text = call.source,
                         .value = call.value.clone};
  Calls::Job job{.frame = HeldFrame(withLimits(frame, bounds, spec_.isLive)),
                 .bounds = bounds,
                 .done = completion(std::move(done), blocking),
                 .stop = call.stop,
                 .watch = watch(call.stop),
                 .isBlocking = blocking != nullptr,
                 .tag = call.tag,
                 .loans = call.value.loans,
                 .link = std::move(target.handle),
                 .count = hub_->tally().openCalls.enter()};
  if (!frame.isForStream()) hub_->tally().calls.fetch_add(1, std::memory_order_relaxed);
  const auto self = shared_from_this();
  Lock lock(mutex_);
  if (blocking != nullptr && isDriver() && !isLive() && !frame.isForStream()) {
    throw std::logic_error("a sandbox cannot be called synchronously while it waits for the caller, unless it is live");
  }
  std::optional<CallFailure> refusal = refusalOf(call, job);
  if (blocking != nullptr) return callBlocking(lock, std::move(job), std::move(refusal), *blocking);
  calls_.submit(std::move(job), std::move(refusal));
  outbox_.own();
}

/** Also tells a call that the script is blocked on which host call that is in. */
std::optional<CallFailure> HostedSandbox::refusalOf(const Call& call, Calls::Job& job) {
  const bool isForStream = job.frame.get().isForStream();
  if (call.origin == nullptr)
    return hub_->tally().isDraining && !isForStream ? std::optional(whyDraining()) : std::nullopt;
  const std::weak_ptr<Hosted> self = weak_from_this();
  if (self.owner_before(call.origin->sandbox_) || call.origin->sandbox_.owner_before(self)) return std::nullopt;
  const std::optional<uint32_t> hostCall = hostCalls_.blockedOn(call.origin->ticket_);
  if (!hostCall) return std::nullopt;
  if (job.isBlocking) job.frame.setId(*hostCall);
  if (isLive() || isForStream || calls_.lead() == nullptr || calls_.callerOf(0).id != call.origin->caller_.id)
    return std::nullopt;
  return CallFailure{
      .name = "TypeError",
      .message = "a host function cannot call back into a sandbox that is not live: spawn it with the option live"};
}

void HostedSandbox::callBlocking(Lock& lock, Calls::Job job, std::optional<CallFailure> refusal,
                                 const Blocking& blocking) {
  Calls::Waiter waiter;
  job.waiter = &waiter;
  const std::stop_token stop = job.stop;
  const auto isMine = [&waiter](const Calls::Job& any) { return any.waiter == &waiter; };
  const auto isSettled = [&] {
    const Calls::Job* lead = calls_.lead();
    if (blocking.holdsUpAnswers && lead != nullptr && !lead->isBlocking && hostCalls_.anyOfLeadCall()) {
      calls_.withdraw(isMine, {.message = "a synchronous call cannot wait for an earlier call that awaits the host"});
    }
    return waiter.has_value();
  };
  const auto driveToEnd = [&](Wait& wait) {
    const Calls::Waiter* outer = std::exchange(driven_, &waiter);
    drive(lock, wait, std::ref(isSettled));
    driven_ = outer;
  };

  Wait wait(blocking);
  if (isDriver()) {
    calls_.submit(std::move(job), std::move(refusal));
    driveToEnd(wait);
  } else if (!isTurnFree() && (isLive() || job.frame.get().isForStream() || refusal)) {
    // The driver serves it meanwhile.
    calls_.submit(std::move(job), std::move(refusal));
    outbox_.own();
    const Blocking uninterrupted;
    Wait patientWait(uninterrupted);
    for (Wait* next = &wait; !waiter; next = &patientWait) {
      if (awaitTurn(lock, *next, [&] { return waiter.has_value(); })) {
        const Driving driving(*this);
        driveToEnd(*next);
      } else if (!waiter) {
        calls_.cancel(isMine, "the wait was interrupted");
        notify();
      }
    }
  } else if (awaitTurn(lock, wait, [&] { return stop.stop_requested(); })) {
    const Driving driving(*this);
    calls_.submit(std::move(job), std::move(refusal));
    driveToEnd(wait);
    tidy(lock);
  } else {
    links_.lend(job.loans);
    links_.takeBack(job.loans);
    waiter.emplace(std::move(job), Calls::Answer{std::unexpected(CallFailure{.reason = Reason::kTerminated,
                                                                             .message = "the call was cancelled"})});
  }
  // What the frame views is the caller's, and an interrupted call may end before all of that has been sent.
  outbox_.own();
  lock.unlock();
  calls_.tell(std::move(*waiter));
}

void HostedSandbox::send(HeldFrame frame) {
  if (links_.droppedCount() > 0) sendDroppedLinks();
  outbox_.send(*channel_, std::move(frame));
  if (outbox_.size() == 0) return;
  // Each host call has two answers at most and is in flight until they are read, and each frame may follow a release.
  const double mostFrames =
      (2 * (hostCalls_.mostInFlight() + 1)) + static_cast<double>(calls_.openCount() + links_.lentCount());
  if (static_cast<double>(outbox_.size()) >
      (links_.hasEverBorrowed() ? (2 * mostFrames) + kMostUnsentLinks : mostFrames)) {
    return violate("calls, and read no answers");
  }
  // Whoever waits for the sandbox must now wait for room too.
  if (!isDriver()) notify();
}

void HostedSandbox::sendDroppedLinks() {
  const std::vector<uint32_t> links = links_.takeDropped();
  const Bytes value(reinterpret_cast<const uint8_t*>(links.data()), links.size() * sizeof(uint32_t));
  send(HeldFrame({.kind = ipc::Frame::kRelease, .value = value}));
  outbox_.own();
}

void HostedSandbox::dropLink(uint32_t id) {
  if (hub_->isInForkedChild()) return;
  const Lock lock(mutex_);
  if (isEnding() || !channel_) return;
  links_.drop(LinkRange{.first = id, .count = 1});
  if (links_.droppedCount() >= kMostUnsentLinks) sendDroppedLinks();
}

Clock::time_point HostedSandbox::deadline() const {
  if (isListening()) return calls_.nextLook();
  return isAwaitingPlace() ? placeDeadline_ : kNever;
}

void HostedSandbox::onDeadline() {
  if (isListening()) return calls_.checkDeadlines(Clock::now());
  giveUpOpening("no place came free for a synchronous spawn (maxSandboxes, or the server's --jobs)");
}

bool HostedSandbox::awaitsSupervisor() const {
  return !ending_ &&
         (isOpening() || stop_ || usagesAnswered_ < usagesAsked_ || !fileWaiters_.empty() || calls_.awaitsSupervisor());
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
  } else if (auto* file = std::get_if<Event::File>(&event.what)) {
    const auto waiter = std::ranges::find_if(fileWaiters_, [](const FileWaiter& any) { return !any.answer; });
    if (waiter == fileWaiters_.end()) return;
    waiter->answer = std::move(*file);
    if (!event.descriptors.empty()) waiter->memory = kj::mv(event.descriptors[0]);
  } else if (ending_) {
    onEnded();
    if (std::exchange(standing_, nullptr) && !ending_->failure.isRuntimeGone)
      hub_->tally().countStop(ending_->failure.reason);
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
  if (calls_.openCount() == 0 && !isLive() && !hasDriver()) dropChannel();
}

bool HostedSandbox::step(Lock& lock) {
  if (calls_.stepAside(lock) || hostCalls_.stepAside(lock) || (!fileWaiters_.empty() && stepFiles(lock))) return true;
  if (usageWaiters_.empty() || !hasUsage(usageWaiters_.front().number)) {
    return calls_.stepQueue(lock) || calls_.stepChannel(lock) || stepAtRest(lock);
  }
  Completion<Usage> done = std::move(usageWaiters_.front().done);
  usageWaiters_.pop_front();
  outside(lock, [done = std::move(done), usage = usage_] mutable { done(usage); });
  return true;
}

bool HostedSandbox::stepAtRest(Lock& lock) {
  if ((stop_ && !ending_) || calls_.isBusy()) return false;
  if ((ending_ || isFrozen_) && (hostCalls_.hasHost() || channel_)) {
    dropChannel();
    hostCalls_.release(lock);
  } else if (isOpening() && (ending_ || isFrozen_ || (channel_ && role_ == Role::kSandbox))) {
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
  return calls_.isQuiet() && hostCalls_.isQuiet() && !isListening() && !isOpening() && usageWaiters_.empty() &&
         closers_.empty() && std::ranges::all_of(fileWaiters_, &FileWaiter::isBlocking) &&
         !(ending_ && (hostCalls_.hasHost() || channel_));
}

/** A host that only ever blocks has no `poll` to do this. */
void HostedSandbox::tidy(Lock& lock) {
  while (ending_ ? step(lock) : hostCalls_.stepAside(lock)) {
  }
}

// Stopping

void HostedSandbox::onStopRequested() {
  if (isOpening() && openingStop_.stop_requested()) {
    return stop(Reason::kTerminated,
                (role_ == Role::kProgram ? "the " : "the making of the ") + noun() + " was cancelled");
  }
  calls_.cancel([](const Calls::Job& job) { return job.stop.stop_requested(); }, "the call was cancelled");
}

void HostedSandbox::onInterrupted() {
  const std::string message = "the wait was interrupted";
  if (driven_ == nullptr) return stop(Reason::kTerminated, message);
  calls_.cancel([this](const Calls::Job& job) { return job.waiter == driven_; }, message);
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
  // A live one may have logged lines that are still unread.
  if (!isBusy && !isLive()) hostCalls_.release(lock);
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
  if (why.isRuntimeGone || (isOpening() && role_ != Role::kProgram)) return why;
  const std::string cause = why.message.empty() ? "" : ": " + why.message;
  return CallFailure{.reason = why.reason,
                     .message = "the " + noun() + " is closed" + cause,
                     .usage = usage_,
                     .exitCode = why.exitCode,
                     .isSandboxClosed = true};
}

Outcome HostedSandbox::outcome() const { return {usage_, ending_ ? ending_->failure.reason : stop_->reason}; }

// Files

void HostedSandbox::file(FileAction action, const std::string& path, std::string_view contents, Done<std::string> done,
                         const Blocking* blocking) {
  hub_->checkProcess();
  checkFileName(path);
  const auto self = shared_from_this();
  Lock lock(mutex_);
  if (!isEnding()) hub_->send(request::file(*id_, action, path, contents));
  const auto waiter =
      fileWaiters_.emplace(fileWaiters_.end(), completion(std::move(done), blocking), blocking != nullptr,
                           action == FileAction::kRead || action == FileAction::kList);
  if (blocking == nullptr) return notify();
  // The supervisor answers at once, and in order.
  const Blocking uninterrupted;
  Wait wait(uninterrupted);
  await(lock, wait, [&] { return waiter->answer || ending_; });
  tell(lock, waiter);
}

bool HostedSandbox::stepFiles(Lock& lock) {
  const auto waiter = std::ranges::find(fileWaiters_, false, &FileWaiter::isBlocking);
  if (waiter == fileWaiters_.end() || (!waiter->answer && !ending_)) return false;
  tell(lock, waiter);
  return true;
}

void HostedSandbox::tell(Lock& lock, std::list<FileWaiter>::iterator waiter) {
  FileWaiter own = std::move(*waiter);
  fileWaiters_.erase(waiter);
  const auto resultOf = [&own] -> Result<std::string> {
    if (own.answer->code != 0)
      return std::unexpected(
          CallFailure{.name = "Error", .message = own.answer->message, .fileError = own.answer->code});
    try {
      return own.wantsMemory ? contentsOf(own.memory) : "";
    } catch (const std::exception& error) {
      return std::unexpected(CallFailure{.reason = Reason::kOverloaded,
                                         .message = std::string("the host cannot take a file: ") + error.what()});
    }
  };
  outside(lock, [&, why = whyClosed(), done = std::move(own.done)] mutable {
    done(own.answer ? resultOf() : std::unexpected(*why));
  });
}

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

#include "clients/cpp/core/calls.h"

#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

constexpr size_t kMostQueuedCalls = 65536;
constexpr size_t kMostQueuedBytes = 256 * kMiB;
/** For what a frame has besides its value or its log line: a name, or an error with its stack. */
constexpr size_t kFrameAllowance = 128 * kKiB;
/** V8 keeps a number up to this without allocating. */
constexpr uint32_t kLargestId = (1U << 30) - 1;

}  // namespace

// The queue

void Calls::submit(Job job) {
  lastId_ = (lastId_ == kLargestId ? kSetUp : lastId_) + 1;
  job.frame.setCall(lastId_);
  hasBlockingJob_ = hasBlockingJob_ || job.isBlocking;
  if (std::optional<CallFailure> refusal = refusalOf(job)) {
    refusal->usage = sandbox_.usage_;
    rejected_.emplace_back(std::move(job), std::move(*refusal));
    sandbox_.notify();
  } else if (!isBusy() && !sandbox_.isEnding()) {
    start(std::move(job));
  } else {
    enqueue(std::move(job));
    if (sandbox_.ending_) sandbox_.notify();
  }
}

void Calls::enqueue(Job job) {
  job.frame.own();
  queuedBytes_ += job.frame.bytes();
  queue_.push_back(std::move(job));
}

void Calls::setQueuedBlocking(bool isBlocking) {
  for (Job& job : queue_) job.isBlocking = isBlocking;
}

std::optional<CallFailure> Calls::refusalOf(const Job& job) const {
  if (job.stop.stop_requested()) return CallFailure{.reason = Reason::kTerminated, .message = "the call was cancelled"};
  if (const size_t size = job.frame.get().value.size(); size > job.bounds.maxValueBytes()) {
    return CallFailure{.name = "RangeError",
                       .message = "the value for the sandbox has " + std::to_string(size) + " bytes, and the most is " +
                                  std::to_string(job.bounds.maxValueBytes()) + " (limits.valueBytes)"};
  }
  if (queue_.size() < kMostQueuedCalls && (queue_.empty() || queuedBytes_ + job.frame.bytes() <= kMostQueuedBytes)) {
    return std::nullopt;
  }
  return CallFailure{.reason = Reason::kOverloaded,
                     .message = "the sandbox's queue is full: " + std::to_string(queue_.size()) + " calls of " +
                                std::to_string(queuedBytes_) + " bytes are waiting"};
}

void Calls::withdraw(const std::function<bool(const Job&)>& matches, const CallFailure& why) {
  for (auto job = queue_.begin(); job != queue_.end();) {
    if (!matches(*job)) {
      ++job;
      continue;
    }
    queuedBytes_ -= job->frame.bytes();
    rejected_.emplace_back(std::move(*job), why).second.usage = sandbox_.usage_;
    job = queue_.erase(job);
  }
}

Calls::Job Calls::takeQueued() {
  Job job = std::move(queue_.front());
  queue_.pop_front();
  queuedBytes_ -= job.frame.bytes();
  return job;
}

bool Calls::stepAside(Lock& lock) {
  if (std::exchange(hasCancellations_, false)) {
    withdraw([](const Job& job) { return job.stop.stop_requested(); },
             {.reason = Reason::kTerminated, .message = "the call was cancelled"});
  }
  if (!rejected_.empty()) {
    auto [job, why] = std::move(rejected_.front());
    rejected_.pop_front();
    settle(lock, std::move(job), std::unexpected(std::move(why)));
    return true;
  }
  if (!transcript_.hasWorkerLine()) return false;
  const Log line = transcript_.takeWorkerLine();
  sandbox_.hostCalls_.log(lock, line.level, line.text);
  return true;
}

bool Calls::stepQueue(Lock& lock) {
  if (sandbox_.ending_) {
    settle(lock, takeQueued(), std::unexpected(*sandbox_.whyClosed()));
    return true;
  }
  if (!sandbox_.channel_) return false;
  start(takeQueued());
  return true;
}

// The running call

void Calls::start(Job job) {
  const Bounds& bounds = running_.emplace(std::move(job)).bounds;
  runningId_ = running_->frame.get().call;
  hasCaughtUp_ = false;
  leftoverError_.clear();
  transcript_.begin(bounds[Limit::kOutput]);
  if (sandbox_.outbox_.size() == 0 && sandbox_.channel_->hasWork()) return sandbox_.violate("a frame between calls");
  if (std::exchange(areWorkersResting_, false)) sandbox_.hub_->send(request::resume(*sandbox_.id_));

  const auto now = Clock::now();
  clock_.start(sandbox_.hub_->slot(*sandbox_.id_), bounds, now);
  sandbox_.send(std::move(running_->frame));
  sandbox_.listenFrom(now);
}

bool Calls::checkDeadline() {
  if (clock_.wantsWatching() && sandbox_.id_) sandbox_.hub_->send(request::watch(*sandbox_.id_));
  if (!clock_.isOver()) return true;
  sandbox_.stop(Reason::kTimeout,
                "the call took longer than " + numberText(running_->bounds[Limit::kWall]) + " ms (limits.wallMs)");
  return false;
}

bool Calls::stepRunning(Lock& lock) {
  const std::optional<Ending>& ending = sandbox_.ending_;
  if (sandbox_.isListening() && sandbox_.hostCalls_.step(lock)) return true;
  if (sandbox_.isListening() && sandbox_.channel_->hasWork()) {
    clock_.lookAtWaiting(Clock::now());
    sandbox_.outbox_.flush(*sandbox_.channel_);
    readFrame(lock);
  } else if (!answer_) {
    if (!ending && (!sandbox_.isFrozen_ || sandbox_.stop_)) return false;
    // It can write no more, and what it did write counts.
    if (readFrame(lock)) return true;
    Result<Bytes> result = ending ? Result<Bytes>(std::unexpect, ending->failure) : Bytes();
    if (!result && result.error().message.empty()) result.error().message = "the script has ended its sandbox";
    if (!result) blameLeftovers(result.error());
    finish(lock, std::move(result));
    return true;
  } else if (!sandbox_.hasUsage(answerNeedsUsage_)) {
    return false;
  }
  if (answer_ && sandbox_.hasUsage(answerNeedsUsage_) && !transcript_.hasWorkerLine())
    finish(lock, std::move(*answer_));
  return true;
}

/** False if no frame has come whole. */
bool Calls::readFrame(Lock& lock) {
  if (sandbox_.isAtFault_) return false;
  const Bounds& bounds = running_->bounds;
  const auto longestLog = static_cast<size_t>(std::min<double>(bounds[Limit::kOutput], kLongestText));
  std::optional<Frame> frame;
  try {
    frame = sandbox_.channel_->read(std::max<size_t>(bounds.maxValueBytes(), longestLog) + kFrameAllowance);
  } catch (const ipc::FrameTooLarge& tooLarge) {
    if (tooLarge.kind == Frame::kLog) stopForOutput();
    sandbox_.violate("a frame that is over its limit");
  } catch (const ipc::BrokenRing&) {
    sandbox_.violate("a broken ring");
  } catch (const std::bad_alloc&) {
    sandbox_.violate("a frame that there is no memory for");
  }
  if (frame) onFrame(lock, *frame);
  return frame.has_value();
}

void Calls::onFrame(Lock& lock, const Frame& frame) {
  clock_.credit(frame);
  if (frame.kind == Frame::kLog) return onLog(lock, frame);
  if (frame.value.size() > running_->bounds.maxValueBytes() ||
      frame.name.size() + frame.text.size() > kFrameAllowance) {
    return sandbox_.violate("a frame that is over its limit");
  }
  switch (frame.kind) {
    case Frame::kResult:
    case Frame::kFailure:
      return onAnswer(frame);
    case Frame::kHostCall:
    case Frame::kModuleCall:
    case Frame::kFetchCall:
      clock_.excuseUnread(frame);
      return sandbox_.hostCalls_.onFrame(lock, frame);
    case Frame::kLeftoverError:
      leftoverError_ = std::string(frame.name) + ": " + std::string(frame.text);
      return;
    case Frame::kCaughtUp:
      return onCaughtUp();
    default:
      return sandbox_.violate("a frame of an unknown kind");
  }
}

void Calls::onLog(Lock& lock, const Frame& frame) {
  if (!Transcript::isLevel(frame.name)) return sandbox_.violate("a log line of an unknown level");
  if (frame.call != runningId_) {
    if (!transcript_.addLeftover(frame.name, frame.text)) return;
  } else if (!transcript_.add(frame.name, frame.text)) {
    return stopForOutput();
  }
  sandbox_.hostCalls_.log(lock, frame.name, frame.text);
  if (clock_.countsCpu()) clock_.vouch(Clock::now());
}

void Calls::onAnswer(const Frame& frame) {
  // Whoever stopped it has been told that the call will fail.
  if (sandbox_.stop_) return;
  if (frame.call != runningId_) return sandbox_.violate("the answer to a call that is not running");
  clock_.stop();
  if (frame.kind == Frame::kResult) {
    if (running_->frame.get().kind == Frame::kFreeze) return sandbox_.violate("a result where none was due");
    answer_ = frame.value;
  } else {
    const std::string_view message = frame.text.substr(0, frame.size);
    answer_ = std::unexpected(CallFailure{.name = std::string(frame.name),
                                          .message = std::string(message),
                                          .stack = std::string(frame.text.substr(message.size())),
                                          .cause = sandbox_.hostCalls_.causeOf(frame.id),
                                          .thrown = {frame.value.begin(), frame.value.end()}});
  }
  areWorkersResting_ = (frame.flags & Frame::kHasWorkers) != 0;
  answerNeedsUsage_ =
      areWorkersResting_ || frame.kind == Frame::kFailure ? sandbox_.askForUsage(areWorkersResting_) : 0;
}

void Calls::onCaughtUp() {
  if (std::exchange(hasCaughtUp_, true)) return sandbox_.violate("a second request to start a call's limits anew");
  if (!sandbox_.isListening()) return;
  clock_.stop();
  clock_.start(sandbox_.hub_->slot(*sandbox_.id_), running_->bounds, Clock::now());
  sandbox_.send(HeldFrame({.kind = Frame::kCaughtUp}));
}

/** Says so where a limit was passed because of an earlier call, or may have been. */
void Calls::blameLeftovers(CallFailure& failure) const {
  constexpr std::array kOfLimits{Reason::kCpu, Reason::kTimeout, Reason::kBlocked, Reason::kMemory};
  if (!std::ranges::contains(kOfLimits, failure.reason)) return;
  if (sandbox_.channel_ && sandbox_.channel_->isPeerCatchingUp()) {
    failure.message = "what an earlier call left behind passed a limit before this call began: " + failure.message;
  } else if (failure.reason == Reason::kTimeout && !leftoverError_.empty()) {
    failure.message += ", after code that an earlier call had set up threw " + leftoverError_;
  }
}

void Calls::onWorkerOutput(const Event::Output& output) {
  if (!transcript_.addWorkerOutput(output.isError, output.text)) stopForOutput();
}

void Calls::onUsage(uint64_t number) {
  if (number == answerNeedsUsage_) transcript_.endWorkerLines();
}

void Calls::onEnded() {
  clock_.stop();
  transcript_.endWorkerLines();
}

void Calls::stopForOutput() {
  const double limit = (running_ ? running_->bounds : sandbox_.spec_.bounds)[Limit::kOutput];
  sandbox_.stop(Reason::kOutput,
                "it logged more than " + numberText(limit) + " bytes in one call (limits.outputBytes)");
}

void Calls::finish(Lock& lock, Result<Bytes> result) {
  Job job = std::move(*running_);
  running_.reset();
  answer_.reset();
  clock_.stop();
  if (!result) {
    result.error().logs = transcript_.take();
    result.error().usage = sandbox_.usage_;
    sandbox_.onCallFailed(result.error());
  } else if (!sandbox_.isOpening()) {
    transcript_.clear();
  }
  // They are let go of after the callback, by when another call may have begun.
  HostCalls::Remains remains = sandbox_.hostCalls_.onCallOver(!result);
  settle(lock, std::move(job), std::move(result));
  if (!remains.empty()) sandbox_.outside(lock, [remains = std::move(remains)] {});
  if (sandbox_.channel_) sandbox_.channel_->trim();
}

void Calls::settle(Lock& lock, Job job, Result<Bytes> result) {
  if (job.isBlocking) hasBlockingJob_ = false;
  sandbox_.outside(lock, [&] {
    Job own = std::move(job);
    Result<Bytes> value = std::move(result);
    own.done(std::move(value));
  });
}

}  // namespace bulkhead::core

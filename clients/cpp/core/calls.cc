#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

using namespace std::chrono_literals;
using ipc::Frame;

constexpr size_t kMostQueuedCalls = 65536;
constexpr size_t kMostQueuedBytes = 256 * kMiB;
/** Near enough to V8's longest string, and well within what a frame can say. */
constexpr size_t kLongestText = 512 * kMiB;
/** For what a frame has besides its value or its log line: a name, or an error with its stack. */
constexpr size_t kFrameAllowance = 128 * kKiB;
/** The most that a sandbox may leave unread, unless its own memory is larger. */
constexpr double kMostUnreadBytes = 1024 * kMiB;
/** A host that comes to a call this long after its deadline has been busy with something else. */
constexpr Duration kLate = 20ms;

/** The call board has zero for no limit. So is one of over thirty years, which keeps sums from overflowing. */
int64_t toBoard(double milliseconds) {
  return milliseconds > 1e12 ? 0 : std::max<int64_t>(static_cast<int64_t>(milliseconds * 1e6), 1);
}

Frame::Kind frameKindOf(Call::Kind kind) {
  if (kind == Call::kCall) return Frame::kCall;
  return kind == Call::kRun ? Frame::kRun : Frame::kLoad;
}

}  // namespace

// The queue

size_t HostedSandbox::maxValueBytes(const Limits& limits) const {
  return (limits.valueBytes ? boundsOfCall(limits, spec_.bounds, hub_->caps()) : spec_.bounds).maxValueBytes();
}

void HostedSandbox::call(const Call& call, Done<Bytes> done, const Blocking* blocking) {
  hub_->checkProcess();
  if (call.name.size() + call.source.size() > kLongestText) throw std::invalid_argument("the source is over 512 MB");
  Job job{
      .frame = HeldFrame({.kind = frameKindOf(call.kind), .name = call.name, .text = call.source, .value = call.value}),
      .bounds = boundsOfCall(call.limits, spec_.bounds, hub_->caps()),
      .done = completion(std::move(done), blocking),
      .stop = call.stop,
      .watch = watch(call.stop),
      .isBlocking = blocking != nullptr};
  const auto self = shared_from_this();
  Lock lock(mutex_);
  if (blocking == nullptr) {
    submit(std::move(job));
    return outbox_.own();
  }

  if (isDriver()) throw std::logic_error("a sandbox cannot be called synchronously while it waits for the caller");
  Wait wait(*blocking);
  if (!awaitTurn(lock, wait, [&] { return call.stop.stop_requested(); })) {
    lock.unlock();
    return job.done(std::unexpected(Failure{.reason = Reason::kTerminated, .message = "the call was cancelled"}));
  }
  const Driving driving(*this);
  hasBlockingJob_ = true;
  submit(std::move(job));
  drive(lock, wait, [this, blocking] {
    if (blocking->holdsUpAnswers && !hostCalls_.empty() && !running_->isBlocking) {
      withdraw(&Job::isBlocking,
               {.message = "a synchronous call cannot wait for an earlier call that awaits the host"});
    }
    return !hasBlockingJob_;
  });
  tidy(lock);
}

void HostedSandbox::submit(Job job) {
  const bool isNext = !running_ && queue_.empty() && !stop_ && !ending_;
  if (std::optional<Failure> refusal = refusalOf(job)) {
    refusal->usage = usage_;
    rejected_.emplace_back(std::move(job), std::move(*refusal));
    notify();
  } else if (isNext) {
    start(std::move(job));
  } else {
    job.frame.own();
    queuedBytes_ += job.frame.bytes();
    queue_.push_back(std::move(job));
    if (ending_) notify();
  }
}

std::optional<Failure> HostedSandbox::refusalOf(const Job& job) const {
  if (job.stop.stop_requested()) return Failure{.reason = Reason::kTerminated, .message = "the call was cancelled"};
  if (const size_t size = job.frame.get().value.size(); size > job.bounds.maxValueBytes()) {
    return Failure{.name = "RangeError",
                   .message = "the value for the sandbox has " + std::to_string(size) + " bytes, and the most is " +
                              std::to_string(job.bounds.maxValueBytes()) + " (limits.valueBytes)"};
  }
  if (queue_.size() < kMostQueuedCalls && (queue_.empty() || queuedBytes_ + job.frame.bytes() <= kMostQueuedBytes)) {
    return std::nullopt;
  }
  return Failure{.reason = Reason::kOverloaded,
                 .message = "the sandbox's queue is full: " + std::to_string(queue_.size()) + " calls of " +
                            std::to_string(queuedBytes_) + " bytes are waiting"};
}

void HostedSandbox::withdraw(const std::function<bool(const Job&)>& matches, const Failure& why) {
  for (auto job = queue_.begin(); job != queue_.end();) {
    if (!matches(*job)) {
      ++job;
      continue;
    }
    queuedBytes_ -= job->frame.bytes();
    rejected_.emplace_back(std::move(*job), why).second.usage = usage_;
    job = queue_.erase(job);
  }
}

HostedSandbox::Job HostedSandbox::takeQueued() {
  Job job = std::move(queue_.front());
  queue_.pop_front();
  queuedBytes_ -= job.frame.bytes();
  return job;
}

// The running call

void HostedSandbox::start(Job job) {
  const Bounds& bounds = running_.emplace(std::move(job)).bounds;
  transcript_.begin(bounds.outputBytes);
  if (outbox_.size() == 0 && channel_->hasWork()) return violate("a frame between calls");
  if (std::exchange(areWorkersResting_, false)) hub_->send(request::resume(*id_));

  const auto now = Clock::now();
  startClock(now);
  hasRestartedClock_ = false;
  ipc::CallSlot& slot = hub_->slot(*id_);
  slot.cpuLimit.store(toBoard(bounds.cpuMs), std::memory_order_release);
  slot.blockLimit.store(toBoard(bounds.blockMs), std::memory_order_release);
  slot.serial.store(slot.serial.load(std::memory_order_relaxed) + 1, std::memory_order_release);

  running_->frame.setId(bounds.maxValueBytes());
  send(std::move(running_->frame));
  listenFrom(now);
}

void HostedSandbox::startClock(Clock::time_point now) {
  const int64_t wall = toBoard(running_->bounds.wallMs);
  deadline_ = wall == 0 ? kNever : now + Duration(wall);
  ipc::CallSlot& slot = hub_->slot(*id_);
  slot.startedAt.store(now.time_since_epoch().count(), std::memory_order_release);
  slot.wallLimit.store(wall, std::memory_order_release);
}

void HostedSandbox::leaveBoard() {
  if (!id_) return;
  std::atomic<uint64_t>& serial = hub_->slot(*id_).serial;
  serial.store(roundUp(serial.load(std::memory_order_relaxed), 2), std::memory_order_release);
}

void HostedSandbox::send(HeldFrame frame) {
  outbox_.send(*channel_, std::move(frame));
  if (outbox_.size() == 0) return;
  // Each host call has two answers at most, and is in flight until they are read.
  if (static_cast<double>(outbox_.size()) > 2 * (mostHostCalls() + 1)) return violate("calls, and read no answers");
  if (outbox_.size() > 1 &&
      static_cast<double>(outbox_.bytes()) > std::max(kMostUnreadBytes, spec_.bounds.memoryMb * kMiB)) {
    return stop(Reason::kMemory, "the answers to its host calls came faster than it could take them");
  }
  // Whoever waits for the sandbox must now wait for room too.
  if (!isDriver()) notify();
}

void HostedSandbox::onDeadline() {
  if (!running_)
    return giveUpOpening("no place came free for a synchronous spawn (maxSandboxes, or the server's --jobs)");
  stop(Reason::kTimeout, "the call took longer than " + numberText(running_->bounds.wallMs) + " ms (limits.wallMs)");
}

bool HostedSandbox::stepCall(Lock& lock) {
  if (isListening() && channel_->hasWork()) {
    // The sandbox may have spent its time waiting for us: for room in a ring, or for a host function.
    if (const auto now = Clock::now(); now - kLate > deadline_ && !std::exchange(hasRestartedClock_, true)) {
      startClock(now);
      hub_->wakeAt(deadline_);
    }
    outbox_.flush(*channel_);
    readFrame(lock);
  } else if (!answer_) {
    if (!ending_ && (!isFrozen_ || stop_)) return false;
    // It can write no more, and what it did write counts.
    if (readFrame(lock)) return true;
    Result<Bytes> result = ending_ ? Result<Bytes>(std::unexpect, ending_->failure) : Bytes();
    if (!result && result.error().message.empty()) result.error().message = "the script has ended its sandbox";
    finishCall(lock, std::move(result));
    return true;
  } else if (!hasUsage(answerNeedsUsage_)) {
    return false;
  }
  if (answer_ && hasUsage(answerNeedsUsage_) && !transcript_.hasWorkerLine()) finishCall(lock, std::move(*answer_));
  return true;
}

/** False if no frame has come whole. */
bool HostedSandbox::readFrame(Lock& lock) {
  if (isAtFault_) return false;
  const Bounds& bounds = running_->bounds;
  const auto longestLog = static_cast<size_t>(std::min<double>(bounds.outputBytes, kLongestText));
  std::optional<Frame> frame;
  try {
    frame = channel_->read(std::max<size_t>(bounds.maxValueBytes(), longestLog) + kFrameAllowance);
  } catch (const ipc::FrameTooLarge& tooLarge) {
    if (tooLarge.kind == Frame::kLog) stopForOutput();
    violate("a frame that is over its limit");
  } catch (const ipc::BrokenRing&) {
    violate("a broken ring");
  } catch (const std::bad_alloc&) {
    violate("a frame that there is no memory for");
  }
  if (frame) onFrame(lock, *frame);
  return frame.has_value();
}

void HostedSandbox::onFrame(Lock& lock, const Frame& frame) {
  if (frame.kind == Frame::kLog) {
    if (!Transcript::isLevel(frame.name)) return violate("a log line of an unknown level");
    if (!transcript_.add(frame.name, frame.text)) return stopForOutput();
    return log(lock, frame.name, frame.text);
  }
  const size_t largestValue = frame.kind == Frame::kFailure ? kFrameAllowance : running_->bounds.maxValueBytes();
  if (frame.value.size() > largestValue || frame.name.size() + frame.text.size() > kFrameAllowance) {
    return violate("a frame that is over its limit");
  }
  switch (frame.kind) {
    case Frame::kResult:
    case Frame::kFailure:
      return onAnswer(frame);
    case Frame::kHostCall:
    case Frame::kModuleCall:
    case Frame::kFetchCall:
      return onHostCall(lock, frame);
    default:
      return violate("a frame of an unknown kind");
  }
}

void HostedSandbox::onAnswer(const Frame& frame) {
  // Whoever stopped it has been told that the call will fail.
  if (stop_) return;
  leaveBoard();
  if (frame.kind == Frame::kResult) {
    if (running_->frame.get().kind == Frame::kFreeze) return violate("a result where none was due");
    answer_ = frame.value;
  } else {
    const auto cause = std::ranges::find(causes_, frame.id, &Causes::value_type::first);
    answer_ = std::unexpected(Failure{.name = std::string(frame.name),
                                      .message = std::string(frame.text),
                                      .stack = std::string(asText(frame.value)),
                                      .cause = cause == causes_.end() ? nullptr : cause->second});
  }
  areWorkersResting_ = (frame.flags & Frame::kHasWorkers) != 0;
  answerNeedsUsage_ = areWorkersResting_ || frame.kind == Frame::kFailure ? askForUsage(areWorkersResting_) : 0;
}

void HostedSandbox::log(Lock& lock, std::string_view level, std::string_view text) {
  if (hasLog_ && host_) outside(lock, [host = host_, level, text] { host->log(level, text); });
}

void HostedSandbox::finishCall(Lock& lock, Result<Bytes> result) {
  Job job = std::move(*running_);
  running_.reset();
  answer_.reset();
  if (!hostCalls_.empty()) hostCalls_.clear();
  hostCallBytes_ = 0;
  leaveBoard();
  if (!result) {
    result.error().logs = transcript_.take();
    result.error().usage = usage_;
    if (isOpening() && !openingFailure_) {
      openingFailure_ = result.error();
      stop(Reason::kTerminated, "its set-up failed");
    }
  } else if (!isOpening()) {
    transcript_.clear();
  }
  // They are let go of after the callback, by when another call may have begun.
  Causes causes = std::exchange(causes_, {});
  settle(lock, std::move(job), std::move(result));
  if (!causes.empty()) outside(lock, [causes = std::move(causes)] {});
  if (channel_) channel_->trim();
}

void HostedSandbox::settle(Lock& lock, Job job, Result<Bytes> result) {
  if (job.isBlocking) hasBlockingJob_ = false;
  outside(lock, [&] {
    Job own = std::move(job);
    Result<Bytes> value = std::move(result);
    own.done(std::move(value));
  });
}

}  // namespace bulkhead::core

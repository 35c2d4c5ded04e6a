// How `Calls` reads the channel.
#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

/** For what a frame has besides its value or its log line: a name, or an error with its stack. */
constexpr size_t kFrameAllowance = 128 * kKiB;

}  // namespace

bool Calls::stepChannel(Lock& lock) {
  if (sandbox_.isListening() && sandbox_.hostCalls_.step(lock)) return true;
  if (sandbox_.isListening() && sandbox_.channel_->hasWork()) {
    const auto now = Clock::now();
    if (CallClock* clock = clockOf(0)) clock->lookAtWaiting(now);
    // Its other calls may keep the channel from ever being empty.
    if (now >= nextLook_ && (sandbox_.isLive() || asksSupervisor_)) checkDeadlines(now);
    sandbox_.outbox_.flush(*sandbox_.channel_);
    readFrame(lock);
    return true;
  }

  const std::optional<Ending>& ending = sandbox_.ending_;
  if (!awaitsFrames() || (!ending && (!sandbox_.isFrozen_ || sandbox_.stop_))) return false;
  // It can write no more, and what it did write counts.
  if (readFrame(lock)) return true;
  if (open_.empty()) return false;
  Result<Bytes> result = ending ? Result<Bytes>(std::unexpect, ending->failure) : Bytes();
  if (!result && result.error().message.empty()) result.error().message = "the script has ended its sandbox";
  if (!result) blameLeftovers(result.error());
  finish(lock, lead_ != 0 ? open_.at(lead_) : open_.begin()->second, {std::move(result)});
  return true;
}

/** False if no frame has come whole. */
bool Calls::readFrame(Lock& lock) {
  if (sandbox_.isAtFault_ || !sandbox_.channel_) return false;
  if (sandbox_.isLive()) {
    largestValue_ = std::max<size_t>(largestValue_, sandbox_.spec_.bounds.maxValueBytes());
    longestLog_ = std::max<size_t>(longestLog_, sandbox_.spec_.bounds.longestLog());
  }
  std::optional<Frame> frame;
  try {
    frame = sandbox_.channel_->read(std::max(largestValue_, longestLog_) + kFrameAllowance);
  } catch (const ipc::FrameTooLarge& tooLarge) {
    if (tooLarge.kind == Frame::kLog) endForOutput(nullptr);
    sandbox_.violate("a frame that is over its limit");
  } catch (const ipc::BrokenRing&) {
    sandbox_.violate("a broken ring");
  } catch (const std::bad_alloc&) {
    sandbox_.violate("a frame that there is no memory for");
  }
  if (!frame) return false;
  // A callback may make a call that blocks, and reads on.
  const ipc::Channel::Pin pin = sandbox_.channel_->pin();
  onFrame(lock, *frame);
  if (open_.empty() && sandbox_.channel_) sandbox_.channel_->trim();
  return true;
}

void Calls::onFrame(Lock& lock, const Frame& frame) {
  if (CallClock* clock = clockOf(0)) clock->credit(frame);
  if (frame.kind == Frame::kLog) return onLog(lock, frame);
  if (frame.value.size() > largestValue_ || frame.name.size() + frame.text.size() > kFrameAllowance) {
    return sandbox_.violate("a frame that is over its limit");
  }
  switch (frame.kind) {
    case Frame::kResult:
    case Frame::kFailure:
    case Frame::kInterrupted:
      return onAnswer(lock, frame);
    case Frame::kHostCall:
    case Frame::kModuleCall:
    case Frame::kFetchCall:
    case Frame::kLinkCall:
    case Frame::kHostPull:
      if (CallClock* clock = clockOf(0)) clock->excuseUnread(frame);
      return sandbox_.hostCalls_.onFrame(lock, frame);
    case Frame::kRelease:
      return sandbox_.hostCalls_.onRelease(frame);
    case Frame::kLeftoverError:
      leftoverError_ = std::string(frame.name) + ": " + std::string(frame.text);
      return;
    case Frame::kCaughtUp:
      return onCaughtUp();
    default:
      return sandbox_.violate("a frame of an unknown kind");
  }
}

// Logs

void Calls::renewBackgroundOutput() {
  if (!sandbox_.isLive() || Clock::now() < transcriptEndsAt_) return;
  transcriptEndsAt_ = Clock::now() + std::chrono::seconds(1);
  transcript_.clear();
  transcript_.begin(sandbox_.spec_.bounds[Limit::kOutput]);
}

void Calls::onLog(Lock& lock, const Frame& frame) {
  if (!Transcript::isLevel(frame.name)) return sandbox_.violate("a log line of an unknown level");
  if (Open* call = find(frame.call)) {
    if (!transcriptOf(*call).add(frame.name, frame.text)) return endForOutput(call);
  } else {
    renewBackgroundOutput();
    if (!transcript_.addLeftover(frame.name, frame.text)) return;
  }
  sandbox_.hostCalls_.log(lock, callerOf(frame.call).tag, frame.name, frame.text);
  if (CallClock* clock = clockOf(0); clock != nullptr && clock->countsCpu()) clock->vouch(Clock::now());
}

void Calls::onWorkerOutput(const Event::Output& output) {
  renewBackgroundOutput();
  if (!transcript_.addWorkerOutput(output.isError, output.text)) endForOutput(timed_);
}

void Calls::onUsage(uint64_t number) {
  if (!answered_.empty() && number == open_.at(answered_.front()).needsUsage) transcript_.endWorkerLines();
}

// Answers

void Calls::onAnswer(Lock& lock, const Frame& frame) {
  // Whoever stopped it has been told that the call will fail.
  if (sandbox_.stop_) return;
  Open* call = find(frame.call);
  if (call == nullptr || call->answer) {
    if (frame.kind != Frame::kInterrupted || !sandbox_.isLive())
      return sandbox_.violate("the answer to a call that is not running");
    // Otherwise the request to interrupt it has crossed its answer.
    if (frame.call == 0) onBackgroundOverrun(frame);
    return;
  }
  std::optional<Answer> answer = answerIn(frame, *call);
  if (!answer) return;
  call->clock.stop();
  if (call->wasInterrupted) sandbox_.hub_->tally().countStop(answer->value.error().reason);

  const bool hasHaltedWorkers = (frame.flags & Frame::kHasWorkers) != 0 && !sandbox_.isLive();
  if (answer->value && !hasHaltedWorkers && !transcript_.hasWorkerLine())
    return finish(lock, *call, std::move(*answer));
  // Another call may have been on its way when the sandbox came to rest.
  areWorkersResting_ = hasHaltedWorkers && open_.size() == 1;
  if (hasHaltedWorkers && !areWorkersResting_ && sandbox_.id_) sandbox_.hub_->send(request::resume(*sandbox_.id_));
  call->needsUsage = sandbox_.askForUsage(areWorkersResting_);
  call->answer = std::move(answer);
  answered_.push_back(call->id);
}

/** Nothing if the frame is a violation. */
std::optional<Calls::Answer> Calls::answerIn(const Frame& frame, Open& call) {
  const auto violate = [this](std::string_view what) {
    sandbox_.violate(what);
    return std::nullopt;
  };
  if (frame.value.size() > call.job.bounds.maxValueBytes()) return violate("a frame that is over its limit");
  const std::optional<LinkRange> links = frame.kind == Frame::kResult ? linksOf(frame) : std::nullopt;
  if (links && !sandbox_.links_.borrow(frame)) return violate("more functions and streams than it may");

  // An answer that has come by the time that the host acts on a deadline is in time.
  if (frame.kind == Frame::kInterrupted || (call.interruption && call.interruption->reason != Reason::kTimeout)) {
    std::optional<CallFailure> why = whyInterrupted(frame, call);
    if (!why) return violate("word of an interruption that has no cause");
    sandbox_.links_.drop(links);
    call.wasInterrupted = true;
    return Answer{std::unexpected(std::move(*why))};
  }
  if (frame.kind == Frame::kResult) {
    if (call.job.frame.get().kind == Frame::kFreeze) return violate("a result where none was due");
    return Answer{frame.value, links, sandbox_.channel_->pin()};
  }
  const std::string_view message = frame.text.substr(0, frame.size);
  return Answer{std::unexpected(CallFailure{.name = std::string(frame.name),
                                            .message = std::string(message),
                                            .stack = std::string(frame.text.substr(message.size())),
                                            .cause = sandbox_.hostCalls_.causeOf(frame.id),
                                            .thrown = {frame.value.begin(), frame.value.end()}})};
}

void Calls::onCaughtUp() {
  if (sandbox_.isLive() || std::exchange(hasCaughtUp_, true)) {
    return sandbox_.violate("a second request to start a call's limits anew");
  }
  if (!sandbox_.isListening()) return;
  startTiming(*timed_, Clock::now());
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

}  // namespace bulkhead::core

#include "clients/cpp/core/calls.h"

#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

/** docs/embedding.md states these. */
constexpr size_t kMostQueuedCalls = 65536;
constexpr size_t kMostQueuedBytes = 256 * kMiB;
constexpr size_t kMostOpenCalls = 16384;
/** The rest of the room for what is unread is for the answers that open calls wait for. */
constexpr size_t kMostUnreadCallBytes = 8 * kMiB;

}  // namespace

// The queue

void Calls::submit(Job job, std::optional<CallFailure> refusal) {
  if (std::optional<std::string> noRoom = sandbox_.links_.lend(job.loans)) {
    refusal = {.name = "RangeError", .message = std::move(*noRoom)};
  }
  if (!refusal) refusal = refusalOf(job);
  if (refusal) {
    refuse(std::move(job), std::move(*refusal));
    sandbox_.notify();
  } else if ((queue_.empty() || job.frame.get().isForStream() || job.frame.get().id != 0) && mayStart(job)) {
    start(std::move(job));
  } else {
    enqueue(std::move(job));
    if (sandbox_.ending_) sandbox_.notify();
  }
}

void Calls::enqueue(Job job) {
  job.frame.own();
  queuedBytes_ += job.frame.bytes();
  // The open calls may be waiting for one of these.
  const bool isUrgent = job.frame.get().isForStream() || job.frame.get().id != 0;
  queue_.insert(isUrgent ? queue_.begin() : queue_.end(), std::move(job));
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
  sandbox_.hub_->tally().countStop(Reason::kOverloaded);
  return CallFailure{.reason = Reason::kOverloaded,
                     .message = "the sandbox's queue is full: " + std::to_string(queue_.size()) + " calls of " +
                                std::to_string(queuedBytes_) + " bytes are waiting"};
}

void Calls::refuse(Job job, CallFailure why) {
  why.usage = sandbox_.usage_;
  sandbox_.links_.takeBack(job.loans);
  rejected_.emplace_back(std::move(job), Answer{std::unexpected(std::move(why))});
}

void Calls::withdraw(const std::function<bool(const Job&)>& matches, const CallFailure& why) {
  for (auto job = queue_.begin(); job != queue_.end();) {
    if (!matches(*job)) {
      ++job;
      continue;
    }
    queuedBytes_ -= job->frame.bytes();
    refuse(std::move(*job), why);
    job = queue_.erase(job);
  }
}

Calls::Job Calls::takeQueued() {
  Job job = std::move(queue_.front());
  queue_.pop_front();
  queuedBytes_ -= job.frame.bytes();
  return job;
}

bool Calls::mayStart(const Job& job) const {
  if (!sandbox_.channel_ || sandbox_.isEnding() || open_.size() >= kMostOpenCalls) return false;
  if (sandbox_.isLive()) return sandbox_.outbox_.bytes() < kMostUnreadCallBytes;
  return answered_.empty() && (lead_ == 0 || job.frame.get().isForStream());
}

bool Calls::stepQueue(Lock& lock) {
  if (queue_.empty()) return false;
  if (sandbox_.ending_ && open_.empty()) {
    settle(lock, {takeQueued(), {std::unexpected(*sandbox_.whyClosed())}});
    return true;
  }
  if (!mayStart(queue_.front())) return false;
  start(takeQueued());
  return true;
}

bool Calls::stepAside(Lock& lock) {
  if (!rejected_.empty()) {
    Settled settled = std::move(rejected_.front());
    rejected_.pop_front();
    settle(lock, std::move(settled));
  } else if (transcript_.hasWorkerLine()) {
    const Log line = transcript_.takeWorkerLine();
    sandbox_.hostCalls_.log(lock, callerOf(0).tag, line.level, line.text);
  } else if (!answered_.empty() && sandbox_.hasUsage(open_.at(answered_.front()).needsUsage)) {
    Open& call = open_.at(answered_.front());
    answered_.pop_front();
    finish(lock, call, std::move(*call.answer));
  } else {
    return false;
  }
  return true;
}

// Open calls

void Calls::start(Job job) {
  const bool isLive = sandbox_.isLive();
  // Ids go up in the order in which the sandbox gets them, by which it knows one that has yet to come.
  while (job.frame.get().call == 0 || open_.contains(job.frame.get().call)) {
    lastId_ = (lastId_ == ipc::kLargestCall ? kSetUp : lastId_) + 1;
    job.frame.setCall(lastId_);
  }
  const Frame frame = job.frame.get();
  const bool isFirst = !isLive && open_.empty();
  const bool isInterruptible = isLive || frame.kind == Frame::kEval || frame.isForStream();
  Open& call = open_.try_emplace(frame.call, std::move(job), frame.call, isInterruptible).first->second;

  const bool isLead = !isLive && !frame.isForStream();
  if (isLead) lead_ = call.id;
  if (isLead && isFirst) largestValue_ = longestLog_ = 0;
  largestValue_ = std::max<size_t>(largestValue_, frame.size);
  longestLog_ = std::max<size_t>(longestLog_, frame.longestLog);
  if (isLive || isLead || isFirst) transcriptOf(call).begin(call.job.bounds[Limit::kOutput]);
  if (isFirst) {
    hasCaughtUp_ = false;
    leftoverError_.clear();
    if (sandbox_.outbox_.size() == 0 && sandbox_.channel_->hasWork()) return sandbox_.violate("a frame between calls");
  }
  if (std::exchange(areWorkersResting_, false)) sandbox_.hub_->send(request::resume(*sandbox_.id_));

  const auto now = Clock::now();
  if (isLive || isLead || isFirst) startTiming(call, now);
  sandbox_.send(std::move(call.job.frame));
  sandbox_.listenFrom(now);
}

bool Calls::awaitsFrames() const { return sandbox_.isLive() || (!open_.empty() && answered_.empty()); }

Calls::Open* Calls::find(uint32_t id) {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second;
}

const Calls::Open* Calls::ownerOf(uint32_t id) const {
  if (timed_ != nullptr) return timed_;
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second;
}

Transcript& Calls::transcriptOf(Open& call) { return sandbox_.isLive() ? call.transcript : transcript_; }

Caller Calls::callerOf(uint32_t id) const {
  const Open* call = ownerOf(id);
  if (call == nullptr)
    return {.maxValueBytes = sandbox_.spec_.bounds.maxValueBytes(), .isBlocking = sandbox_.opensBlocking_};
  return {.id = call->id,
          .tag = call->job.tag,
          .maxValueBytes = call->job.bounds.maxValueBytes(),
          .isBlocking = call->job.isBlocking};
}

const Bounds& Calls::boundsOf(uint32_t id) const {
  const Open* call = ownerOf(id);
  return call != nullptr ? call->job.bounds : sandbox_.spec_.bounds;
}

CallClock* Calls::clockOf(uint32_t id) {
  Open* call = timed_ != nullptr ? timed_ : find(id);
  return call != nullptr && !call->answer ? &call->clock : nullptr;
}

std::optional<std::stop_token> Calls::signalOf(uint32_t id) {
  Open* call = find(id);
  if (call == nullptr) return std::nullopt;
  if (!call->job.signal.stop_possible()) call->job.signal = std::stop_source();
  return call->job.signal.get_token();
}

void Calls::onStopping() {
  // Whoever has stopped it has been told that its calls will fail.
  for (const uint32_t id : std::exchange(answered_, {})) open_.at(id).answer.reset();
}

void Calls::onEnded() {
  for (auto& [id, call] : open_) call.clock.stop();
  transcript_.endWorkerLines();
}

void Calls::finish(Lock& lock, Open& call, Answer answer) {
  const uint32_t id = call.id;
  call.clock.stop();
  const bool wasLead = id == lead_;
  const bool isAlone = sandbox_.isLive() || wasLead || lead_ == 0;
  if (!answer.value) {
    CallFailure& failure = answer.value.error();
    if (isAlone) failure.logs = transcriptOf(call).take();
    failure.usage = sandbox_.usage_;
    sandbox_.onCallFailed(failure);
  } else if (isAlone && !sandbox_.isOpening()) {
    transcriptOf(call).clear();
  }
  const HostCalls::CallEnd end{
      .id = id, .wasLead = wasLead, .hasFailed = !answer.value, .wasInterrupted = call.wasInterrupted};
  Settled settled{std::move(call.job), std::move(answer)};
  if (&call == timed_) timed_ = nullptr;
  open_.erase(id);
  if (wasLead) lead_ = 0;
  if (open_.empty()) {
    nextLook_ = kNever;
  } else if (timed_ == nullptr && !sandbox_.isLive() && !sandbox_.isEnding()) {
    startTiming(open_.begin()->second, Clock::now());
  }

  // They are let go of after the callback, by when another call may have begun.
  HostCalls::Remains remains = sandbox_.hostCalls_.onCallOver(end);
  settle(lock, std::move(settled));
  if (!remains.empty()) sandbox_.outside(lock, [remains = std::move(remains)] {});
  if (sandbox_.channel_) sandbox_.channel_->trim();
}

void Calls::settle(Lock& lock, Settled settled) {
  if (!settled.answer.value) settled.answer.value.error().isSandboxClosed = sandbox_.isEnding();
  if (Waiter* waiter = settled.job.waiter) {
    waiter->emplace(std::move(settled));
    return sandbox_.wakeSleepers();
  }
  sandbox_.outside(lock, [&] { tell(std::move(settled)); });
}

void Calls::tell(Settled settled) {
  auto& [job, answer] = settled;
  job.count.reset();
  job.signal.request_stop();
  if (!answer.value) return job.done(std::unexpected(std::move(answer.value.error())));
  job.done(receive(sandbox_, *answer.value, answer.links, job.bounds));
}

}  // namespace bulkhead::core

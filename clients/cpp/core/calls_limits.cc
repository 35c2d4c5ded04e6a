// How `Calls` are timed and interrupted.
#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {
namespace {

using ipc::Frame;

std::string complaintOf(Reason reason, const Bounds& bounds) {
  const auto amount = [&](Limit limit) { return numberText(bounds[limit]); };
  switch (reason) {
    case Reason::kCpu:
      return "the call used more than " + amount(Limit::kCpu) + " ms of CPU time (limits.cpuMs)";
    case Reason::kBlocked:
      return "it ran for more than " + amount(Limit::kBlock) +
             " ms without a return to its event loop (limits.blockMs)";
    case Reason::kOutput:
      return "it logged more than " + amount(Limit::kOutput) + " bytes in one call (limits.outputBytes)";
    default:
      return "the call took longer than " + amount(Limit::kWall) + " ms (limits.wallMs)";
  }
}

Reason reasonFor(Limit limit) {
  if (limit == Limit::kCpu) return Reason::kCpu;
  return limit == Limit::kBlock ? Reason::kBlocked : Reason::kTimeout;
}

/** Of a live sandbox that has itself found a limit to be passed. */
std::optional<Reason> reasonIn(const Frame& frame, const Bounds& bounds) {
  if (frame.id == std::to_underlying(Reason::kCpu)) return Reason::kCpu;
  if (frame.id == std::to_underlying(Reason::kBlocked) && bounds[Limit::kBlock] != kUnlimited) return Reason::kBlocked;
  return std::nullopt;
}

}  // namespace

void Calls::startTiming(Open& call, Clock::time_point now) {
  ipc::CallSlot& slot = sandbox_.hub_->slot(*sandbox_.id_);
  if (sandbox_.isLive()) {
    call.clock.startLive(slot, call.job.bounds, now);
  } else {
    if (Open* earlier = std::exchange(timed_, &call)) earlier->clock.stop();
    call.clock.start(slot, call.job.bounds, call.isInterruptible ? call.id : 0, now);
  }
  nextLook_ = std::min(nextLook_, call.clock.nextLook());
}

void Calls::checkDeadlines(Clock::time_point now) {
  nextLook_ = kNever;
  asksSupervisor_ = false;
  for (auto& [id, call] : open_) {
    if (sandbox_.isEnding()) return;
    if (call.answer) continue;
    if (!call.interruption) {
      call.clock.look(now);
      checkDeadline(call);
      if (!call.interruption) nextLook_ = std::min(nextLook_, call.clock.nextLook());
      asksSupervisor_ = asksSupervisor_ || call.clock.wantsMeasuring();
    } else if (call.interruption->grace.isOver(sandbox_.hub_->slot(*sandbox_.id_))) {
      sandbox_.stop(call.interruption->reason, call.interruption->message + ", and it could not be interrupted");
    } else {
      askToInterrupt(call);
    }
  }
  if (asksSupervisor_ && !sandbox_.isEnding()) sandbox_.hub_->send(request::checkCalls(*sandbox_.id_));
}

void Calls::checkDeadlineOf(uint32_t id) {
  if (Open* call = timed_ != nullptr ? timed_ : find(id)) checkDeadline(*call);
}

void Calls::checkDeadline(Open& call) {
  if (call.clock.wantsWatching() && sandbox_.id_) sandbox_.hub_->send(request::watch(*sandbox_.id_));
  if (call.clock.isOver()) end(call, Reason::kTimeout, complaintOf(Reason::kTimeout, call.job.bounds));
}

void Calls::cancel(const std::function<bool(const Job&)>& matches, const std::string& message) {
  for (auto& [id, call] : open_) {
    if (matches(call.job)) end(call, Reason::kTerminated, message);
  }
  withdraw(matches, {.reason = Reason::kTerminated, .message = message});
}

void Calls::endForOutput(Open* call) {
  if (call != nullptr) return end(*call, Reason::kOutput, complaintOf(Reason::kOutput, call->job.bounds));
  sandbox_.stop(Reason::kOutput, complaintOf(Reason::kOutput, boundsOf(0)));
}

void Calls::end(Open& call, Reason reason, std::string message) {
  if (!call.isInterruptible || sandbox_.isEnding()) return sandbox_.stop(reason, std::move(message));
  if (call.interruption || call.answer) return;
  call.interruption.emplace(reason, std::move(message), Grace(sandbox_.hub_->slot(*sandbox_.id_), Clock::now()));
  askToInterrupt(call);
  sandbox_.hub_->send(request::checkCalls(*sandbox_.id_));
  sandbox_.notify();
}

void Calls::askToInterrupt(const Open& call) {
  sandbox_.channel_->askToInterrupt(call.id);
  asksSupervisor_ = true;
  nextLook_ = std::min(nextLook_, Clock::now() + Grace::kLookPeriod);
}

/** Nothing if the sandbox had no cause to. */
std::optional<CallFailure> Calls::whyInterrupted(const Frame& frame, const Open& call) const {
  CallFailure why{.stack = frame.kind == Frame::kInterrupted ? std::string(frame.text) : ""};
  const std::optional<Reason> found =
      sandbox_.isLive() ? reasonIn(frame, call.job.bounds) : call.clock.overrun().transform(reasonFor);
  if (call.interruption) {
    why.reason = call.interruption->reason;
    why.message = call.interruption->message;
  } else if (found && call.isInterruptible) {
    why.reason = *found;
    why.message = complaintOf(*found, call.job.bounds);
  } else {
    return std::nullopt;
  }
  if ((frame.flags & Frame::kWasLeftover) != 0)
    why.message += ", while code that an earlier call had set up was running";
  blameLeftovers(why);
  return why;
}

void Calls::onBackgroundOverrun(const Frame& frame) {
  const Bounds& bounds = sandbox_.spec_.bounds;
  const std::optional<Reason> reason = reasonIn(frame, bounds);
  if (!reason) return sandbox_.violate("word of an interruption that has no cause");
  if (reason == Reason::kBlocked) return sandbox_.stop(*reason, complaintOf(*reason, bounds));
  const double most =
      bounds[Limit::kCpu] != kUnlimited ? bounds[Limit::kCpu] : Milliseconds(ipc::kUsualBackgroundCpu).count();
  sandbox_.stop(*reason, "work that belongs to no open call used more than " + numberText(most) +
                             " ms of CPU time in a second (limits.cpuMs)");
}

}  // namespace bulkhead::core

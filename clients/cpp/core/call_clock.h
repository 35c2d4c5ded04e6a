#pragma once

#include "clients/cpp/core/hub.h"
#include "ipc/embedding/frame.h"

namespace bulkhead::core {

/** One call's limits on time. It puts them on the call board, and keeps the host's delays out of them. */
class CallClock {
 public:
  /** For the one call of a sandbox that the supervisor times. `interruptible` is as on the board. */
  void start(ipc::CallSlot& slot, const Bounds& bounds, uint32_t interruptible, Clock::time_point now);
  /** For one of a live sandbox's calls. Its CPU time is added to what the supervisor allows for all of them. */
  void startLive(ipc::CallSlot& slot, const Bounds& bounds, Clock::time_point now);
  /** Takes the call off the board. May be repeated. */
  void stop();

  /** When to `look` at the latest. That is often, so that a long gap shows that the host has stood still. */
  Clock::time_point nextLook() const;
  /** The call does not pay for such a gap. */
  void look(Clock::time_point now);
  /** A look that has found the sandbox waiting for its host. */
  void lookAtWaiting(Clock::time_point now);
  /** The last look has found this host call. The call does not pay for the time that it lay unread. */
  void excuseUnread(const ipc::Frame& hostCall);
  /** The host has been in one of the script's host functions since the last look, and the call does pay for that. */
  void pass(Clock::time_point now) { lookedAt_ = settledUntil_ = now; }
  /** True once: the supervisor, which can tell a wait for a core from a sleep, should now look at the call. */
  bool wantsWatching();
  bool isOver() const;
  /** Whether all that is missing for that is a fresh measurement of the supervisor's. */
  bool wantsMeasuring() const { return liveSlot_ != nullptr && lookedAt_ >= deadline_; }
  /** The limit that the supervisor has found it to be past. */
  std::optional<Limit> overrun() const;

  /** The host has kept the sandbox waiting since the last look, which may have been spinning meanwhile. */
  void vouch(Clock::time_point now);
  bool countsCpu() const { return countsCpu_; }
  /** Credits the limits on CPU time with what the sandbox says that it has spun, as far as the host has vouched. */
  void credit(const ipc::Frame& frame);

 private:
  void startAt(Clock::time_point time);
  Clock::time_point deferredUntil() const;
  Clock::time_point halfTime() const { return deadline_ - (wallLimit_ / 2); }

  ipc::CallSlot* slot_ = nullptr;
  /** These three are in place of that for a live sandbox. */
  ipc::CallSlot* liveSlot_ = nullptr;
  uint64_t grantedCpu_ = 0;
  Duration waitedAtStart_{};
  bool countsCpu_ = false;
  /** Zero for none. */
  Duration wallLimit_{};
  Clock::time_point startedAt_;
  Clock::time_point deadline_ = kNever;
  Clock::time_point lookedAt_;
  /** The time before this has been excused already, or is the call's to pay for. */
  Clock::time_point settledUntil_;
  Duration excusedUnread_{};
  unsigned pauses_ = 0;
  bool hasRestarted_ = false;
  bool isWatched_ = false;

  Duration vouched_{};
  Duration callCredit_{};
  Duration turnCredit_{};
};

/** The time that a sandbox has to interrupt a call. It passes only while both that and its host could run. */
class Grace {
 public:
  static constexpr Duration kLookPeriod = std::chrono::milliseconds(4);

  Grace(const ipc::CallSlot& slot, Clock::time_point now) : ownClock_(now.time_since_epoch() - Duration(slot.waited)) {}

  /** To be asked every `kLookPeriod`. */
  bool isOver(const ipc::CallSlot& slot);

 private:
  Duration ownClock_;
  Duration spent_{};
};

}  // namespace bulkhead::core

#include "clients/cpp/core/call_clock.h"

namespace bulkhead::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookPeriod = 100ms;
constexpr Duration kShortestPause = 250ms;
/** A script may be able to make its host stand still, and must not get endless time by that. */
constexpr unsigned kMostPauses = 8;
/** A host that comes to a call this long after its deadline has been busy with something else. */
constexpr Duration kLate = 20ms;
/** What it may take a host that has nothing else to do to wake, and to read each byte of a frame. */
constexpr Duration kWaking = 2ms;
constexpr Duration kReadingOneByte = 4ns;
/** A frame's age is the sandbox's word, so all of them together get this many limits, or this time if it is more. */
constexpr int kMostUnreadLimits = 4;
constexpr Duration kMostUnread = 2s;

/** What it may take a live sandbox to find a call past its limit and end it, which its allowance is not to pay for. */
constexpr double kInterruptingMs = 50;

/** The call board has zero for no limit. So is one of over thirty years, which keeps sums from overflowing. */
int64_t toBoard(double milliseconds) {
  return milliseconds > 1e12 ? 0 : std::max<int64_t>(static_cast<int64_t>(milliseconds * 1e6), 1);
}

}  // namespace

void CallClock::start(ipc::CallSlot& slot, const Bounds& bounds, uint32_t interruptible, Clock::time_point now) {
  *this = {};
  slot_ = &slot;
  slot.interruptible.store(interruptible, std::memory_order_release);
  for (const ipc::LimitInfo& info : std::span(ipc::kLimits).first<ipc::kTimeLimits>()) {
    const int64_t limit = toBoard(bounds[info.limit]);
    slot[info.limit].limit.store(limit, std::memory_order_release);
    slot[info.limit].credit.store(0, std::memory_order_release);
    if (info.limit == Limit::kWall) wallLimit_ = Duration(limit);
    countsCpu_ = countsCpu_ || (info.limit != Limit::kWall && limit != 0);
  }
  pass(now);
  startAt(now);
  slot.serial.store(slot.serial.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void CallClock::startLive(ipc::CallSlot& slot, const Bounds& bounds, Clock::time_point now) {
  liveSlot_ = &slot;
  isWatched_ = true;
  wallLimit_ = Duration(toBoard(bounds[Limit::kWall]));
  waitedAtStart_ = Duration(slot.waited);
  grantedCpu_ =
      static_cast<uint64_t>(std::min<double>(1e3 * (bounds[Limit::kCpu] + kInterruptingMs), ipc::CallSlot::kAnyCpu));
  slot.openCpu += grantedCpu_;
  slot.grantedCpu += grantedCpu_;
  pass(now);
  startAt(now);
}

void CallClock::stop() {
  deadline_ = kNever;
  if (ipc::CallSlot* live = std::exchange(liveSlot_, nullptr)) live->openCpu -= grantedCpu_;
  ipc::CallSlot* slot = std::exchange(slot_, nullptr);
  if (slot != nullptr) slot->serial.store(slot->serial.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void CallClock::startAt(Clock::time_point time) {
  startedAt_ = time;
  deadline_ = wallLimit_ == 0ns ? kNever : time + wallLimit_;
  if (slot_ != nullptr) slot_->startedAt.store(time.time_since_epoch().count(), std::memory_order_release);
}

Clock::time_point CallClock::nextLook() const {
  if (deadline_ == kNever) return kNever;
  if (lookedAt_ < deadline_) return std::min(isWatched_ ? deadline_ : halfTime(), lookedAt_ + kLookPeriod);
  // The supervisor may end its deferral at any moment.
  return isOver() ? deadline_ : lookedAt_ + std::min(kLookPeriod, 1ms + (lookedAt_ - deadline_) / 8);
}

bool CallClock::wantsWatching() {
  return deadline_ != kNever && lookedAt_ >= halfTime() && !std::exchange(isWatched_, true);
}

bool CallClock::isOver() const {
  if (lookedAt_ < deadline_) return false;
  if (liveSlot_ == nullptr) return lookedAt_ >= deferredUntil();
  return Clock::time_point(Duration(liveSlot_->ownClock) + waitedAtStart_) >= deadline_;
}

std::optional<Limit> CallClock::overrun() const {
  if (slot_ == nullptr || slot_->overrunSerial != slot_->serial) return std::nullopt;
  return slot_->overrunLimit;
}

Clock::time_point CallClock::deferredUntil() const {
  if (slot_ == nullptr || slot_->deferredSerial != slot_->serial) return {};
  return Clock::time_point(Duration(slot_->deferredUntil));
}

void CallClock::look(Clock::time_point now) {
  const Duration gap = now - std::exchange(lookedAt_, now);
  if (gap < kShortestPause || pauses_++ >= kMostPauses) return;
  startAt(startedAt_ + gap);
  settledUntil_ = now;
}

void CallClock::excuseUnread(const ipc::Frame& hostCall) {
  const std::chrono::microseconds age(ipc::stampOf(lookedAt_) - hostCall.size);
  const Duration usual = kWaking + (std::ssize(hostCall.value) * kReadingOneByte);
  // It may have been sent just after the look.
  if (age > 1h) return;
  const Duration unread = std::min<Duration>(age, lookedAt_ - settledUntil_) - usual;
  if (unread <= 0ns) return;
  const Duration excused = std::min(unread, std::max(kMostUnreadLimits * wallLimit_, kMostUnread) - excusedUnread_);
  excusedUnread_ += excused;
  startAt(startedAt_ + excused);
  settledUntil_ = lookedAt_;
}

void CallClock::lookAtWaiting(Clock::time_point now) {
  look(now);
  if (now - kLate <= deadline_ || !isOver() || std::exchange(hasRestarted_, true)) return;
  startAt(now);
  settledUntil_ = now;
}

void CallClock::vouch(Clock::time_point now) { vouched_ += std::min<Duration>(now - lookedAt_, ipc::kSandboxSpin); }

void CallClock::credit(const ipc::Frame& frame) {
  if (slot_ == nullptr || !countsCpu()) return;
  const Duration spun = std::min<Duration>(std::chrono::microseconds(frame.spunMicroseconds), vouched_);
  vouched_ -= spun;
  callCredit_ += spun;
  turnCredit_ = (frame.flags & ipc::Frame::kIsNewTurn) != 0 ? 0ns : turnCredit_ + spun;
  (*slot_)[Limit::kCpu].credit.store(callCredit_.count(), std::memory_order_release);
  (*slot_)[Limit::kBlock].credit.store(turnCredit_.count(), std::memory_order_release);
}

bool Grace::isOver(const ipc::CallSlot& slot) {
  const Duration ownClock = std::max(ownClock_, Duration(slot.ownClock));
  // In a longer gap the host has stood still, and the sandbox may have been waiting for it to read.
  spent_ += std::min(ownClock - std::exchange(ownClock_, ownClock), 2 * kLookPeriod);
  return spent_ > ipc::kInterruptionGrace;
}

}  // namespace bulkhead::core

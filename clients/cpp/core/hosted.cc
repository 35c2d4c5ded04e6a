#include "clients/cpp/core/hosted.h"

#include <sys/eventfd.h>

namespace bulkhead::core {
namespace {

using namespace std::chrono_literals;

/** So that a flood keeps neither the other sandboxes nor a signal waiting. */
constexpr unsigned kStepsAtOnce = 64;
constexpr Duration kInterruptionPeriod = 100ms;
/** A supervisor that is slow to answer must not make the host deaf to Ctrl-C. */
constexpr Duration kLongestAfterInterruption = 2s;

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): it is owned by a shared_ptr, so `shared_from_this` does not throw.
Hosted::Driving::~Driving() {
  hosted_.driver_ = {};
  hosted_.wakeSleepers();
  // One that is live is never quiet, and the thread that polls need not wake after each blocking call.
  if (!hosted_.isLive() || !hosted_.rest()) hosted_.relist();
}

void Hosted::deliver(Event& event) {
  const Lock lock(mutex_);
  accept(event);
}

void Hosted::accept(Event& event) {
  if (ending_) return;
  if (const auto* ending = std::get_if<Ending>(&event.what)) {
    ending_ = *ending;
    forgetDoorbell();
    onEvent(event);
    id_.reset();
  } else {
    onEvent(event);
  }
  notify();
}

bool Hosted::admit() {
  if (ending_) return false;
  Result<uint32_t> id = hub_->admit(shared_from_this());
  if (id) {
    id_ = *id;
  } else {
    endHere(std::move(id.error()));
  }
  return id.has_value();
}

void Hosted::endHere(CallFailure why) {
  Event event{.what = Ending{std::move(why)}};
  accept(event);
}

StopWatch Hosted::watch(const std::stop_token& token) {
  if (!token.stop_possible()) return nullptr;
  // The callback lives inside this object, and its destructor waits for it to return.
  return std::make_unique<StopWatch::element_type>(token, [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self || self->hub_->isInForkedChild()) return;
    const Lock lock(self->mutex_);
    self->onStopRequested();
    self->notify();
  });
}

void Hosted::notify() {
  isNotified_ = true;
  wakeSleepers();
  relist();
}

void Hosted::listenFrom(Clock::time_point now) {
  activeAt_ = now;
  if (isDriver()) return;
  wakeSleepers();
  relist();
}

void Hosted::wakeSleepers() const {
  for (const int alarm : sleepers_) eventfd_write(alarm, 1);
}

/** A host that only ever blocks does not poll, so nothing may stay on the list without need. */
void Hosted::relist() {
  if (hasDriver() || isListed_ == !isQuiet()) return;
  isListed_ = !isListed_;
  if (isListed_) {
    hub_->enlist(shared_from_this());
  } else {
    hub_->unlist(*this);
  }
}

bool Hosted::advance(Lock& lock) {
  isNotified_ = false;
  return step(lock);
}

bool Hosted::canAdvance() const { return isNotified_ || (isListening() && channel_->hasWork()); }

/** False if there is work after all. */
bool Hosted::prepareToSleep() {
  // The channel is looked at after the clock, so an answer that came while the host was busy is in time.
  const bool isLate = deadline() != kNever && Clock::now() >= deadline();
  if (isNotified_ || (isListening() && !channel_->trySleep())) return false;
  if (isLate) onDeadline();
  return !isLate;
}

void Hosted::answerDoorbell() {
  if (channel_ && doorbell_ != Doorbell::kDead && !channel_->answerDoorbell()) forgetDoorbell();
}

void Hosted::forgetDoorbell() {
  // Closing it would not do, since a forked child may have a copy.
  if (std::exchange(doorbell_, Doorbell::kDead) == Doorbell::kWatched) hub_->forgetDoorbell(channel_->doorbell());
}

void Hosted::dropChannel() {
  forgetDoorbell();
  channel_.reset();
}

// Driven by `poll`.

void Hosted::onDoorbell() {
  const Lock lock(mutex_);
  answerDoorbell();
  notify();
}

bool Hosted::isAwaitingSupervisor() {
  const Lock lock(mutex_);
  return awaitsSupervisor();
}

Clock::time_point Hosted::onTimer(Clock::time_point now) {
  const Lock lock(mutex_);
  if (deadline() > now) return deadline();
  notify();
  return kNever;
}

bool Hosted::serve(Clock::time_point now) {
  Lock lock(mutex_);
  // A driver puts it on the list again when it leaves.
  if (!isListed_ || hasDriver()) return isListed_ = false;
  driver_ = std::this_thread::get_id();
  unsigned steps = 0;
  isTurnOver_ = false;
  while (steps < kStepsAtOnce && !isTurnOver_ && advance(lock)) steps++;
  driver_ = {};
  wakeSleepers();
  if (steps == kStepsAtOnce) isNotified_ = true;
  if (steps > 0) activeAt_ = std::max(activeAt_, now);
  const bool isWorthWatching = isListening() && now - activeAt_ < kSpinWindow;
  return isListed_ = isWorthWatching || !rest();
}

bool Hosted::hasWork() {
  const Lock lock(mutex_);
  return !isListed_ || hasDriver() || canAdvance();
}

bool Hosted::tryRest() {
  const Lock lock(mutex_);
  isListed_ = isListed_ && !hasDriver() && !rest();
  return !isListed_;
}

/** Leaves it to the hub's descriptor. False if there is work after all. */
bool Hosted::rest() {
  if (isQuiet()) return true;
  if (!prepareToSleep()) return false;
  if (isListening() && doorbell_ == Doorbell::kUnwatched) {
    if (!hub_->watchDoorbell(*id_, channel_->doorbell())) return false;
    doorbell_ = Doorbell::kWatched;
  }
  if (deadline() != kNever) hub_->wakeAt(deadline());
  if (awaitsSupervisor()) hub_->wakeAt(Clock::now() + Watchdog::kPeriod);
  return true;
}

// Driven by a thread that blocks.

void Hosted::drive(Lock& lock, Wait& wait, const std::function<bool()>& isDone) {
  for (unsigned rounds = 1; !isDone(); rounds++) {
    const bool isBusy = advance(lock) || spinForWork(lock) || !prepareToSleep();
    if (!isBusy) sleep(lock, wait, isListening());
    if (isBusy && rounds % kStepsAtOnce != 0) continue;
    if (!wait.interruptedAt) {
      checkInterruption(lock, wait);
      if (wait.interruptedAt) onInterrupted();
    } else if (!isBusy && Clock::now() - *wait.interruptedAt > kLongestAfterInterruption) {
      endHere({.reason = Reason::kTerminated, .message = "the supervisor does not answer"});
    }
  }
}

bool Hosted::spinForWork(Lock& lock) {
  return isListening() && spinPolicy_.spinUntil(kSpinWindow, [&] {
    // Another thread may have a host call's answer to give.
    lock.unlock();
    lock.lock();
    return canAdvance();
  });
}

bool Hosted::await(Lock& lock, Wait& wait, const std::function<bool()>& isDone) {
  while (!isDone()) {
    if (wait.interruptedAt) return false;
    sleep(lock, wait, false);
    checkInterruption(lock, wait);
  }
  return true;
}

bool Hosted::awaitTurn(Lock& lock, Wait& wait, const std::function<bool()>& givesUp) {
  if (isTurnFree()) return true;
  const auto isMine = [&] { return !hasDriver() && line_.front() == &wait; };
  line_.push_back(&wait);
  await(lock, wait, [&] { return isMine() || givesUp(); });
  const bool hasTurn = isMine() && !wait.interruptedAt;
  std::erase(line_, &wait);
  if (!hasTurn) wakeSleepers();
  return hasTurn;
}

void Hosted::sleep(Lock& lock, Wait& wait, bool isForChannel) {
  const auto now = Clock::now();
  if (wait.asksAt == kNever) wait.asksAt = now + kInterruptionPeriod;
  const auto until = std::min(now + kInterruptionPeriod, isForChannel ? deadline() : kNever);
  const int doorbell = isForChannel && doorbell_ != Doorbell::kDead ? channel_->doorbell() : -1;
  kj::AutoCloseFd alarm = hub_->borrowAlarm();
  sleepers_.push_back(alarm.get());
  lock.unlock();
  const Hub::Wakening wakening = hub_->sleep(alarm.get(), doorbell, until - now);
  lock.lock();
  sleepers_.erase(std::ranges::find(sleepers_, alarm.get()));
  hub_->returnAlarm(kj::mv(alarm));

  if (wakening.wasSignalled) wait.asksAt = now;
  if (wakening.isRung) answerDoorbell();
  const bool isAwaiting = awaitsSupervisor();
  if (!wakening.hasEvents && !isAwaiting) return;
  lock.unlock();
  wakening.hasEvents ? hub_->exchange() : hub_->checkSupervisor();
  lock.lock();
}

void Hosted::checkInterruption(Lock& lock, Wait& wait) {
  if (!wait.blocking.isInterrupted) return;
  const auto now = Clock::now();
  if (wait.asksAt == kNever) wait.asksAt = now + kInterruptionPeriod;
  if (now < wait.asksAt) return;
  wait.asksAt = now + kInterruptionPeriod;
  outside(lock, [&] {
    if (wait.blocking.isInterrupted()) wait.interruptedAt = now;
  });
}

}  // namespace bulkhead::core

#include "supervisor/process/spares.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr size_t kSpares = 2;
/** Enough to keep the zygote busy, and few enough that its socket never fills. */
constexpr size_t kForksInFlight = 3;
/** A fork would compete for the cores with the context that has just been handed out. */
constexpr auto kRestockDelay = 2ms;
/** Most runs are one short script, which would only have to wait for its spares to be killed. */
constexpr auto kFirstRestockDelay = 10ms;
constexpr size_t kManyForks = 16;

}  // namespace

Spares::Spares(kj::UnixEventPort& events, std::filesystem::path program, std::function<void(pid_t zygote)> onManyForks)
    : events_(events),
      program_(std::move(program)),
      onManyForks_(std::move(onManyForks)),
      orderNow_(events.getTimer(), [this] { order(); }),
      restock_(events.getTimer(), [this] {
        wantedSpares_ = kSpares;
        quiet_ = !std::exchange(ranOut_, false);
        order();
      }) {
  startZygote();
}

void Spares::startZygote() {
  zygote_ = std::make_unique<Zygote>(events_, program_,
                                     Zygote::Listener{.forked = [this](Forked forked) { onForked(std::move(forked)); },
                                                      .died = [this](int waitStatus) { onZygoteDied(waitStatus); }});
}

kj::Promise<Forked> Spares::take(const void* customer) {
  while (!ready_.empty()) {
    auto process = std::move(ready_.front());
    ready_.pop_front();
    if (!process->isAlive()) continue;
    restock_.setIn(kRestockDelay);
    if (ready_.empty()) runOut();
    return Forked(std::move(process));
  }
  auto found = std::ranges::find(customers_, customer, &Customer::key);
  if (found == customers_.end()) found = customers_.insert(found, Customer{.key = customer, .waiters = {}});
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<Forked>();
  found->waiters.push_back(kj::mv(fulfiller));
  waiting_++;
  runOut();
  return kj::mv(promise);
}

void Spares::runOut() {
  ranOut_ = true;
  quiet_ = false;
  orderNow_.setNow();
}

void Spares::killAll() {
  for (const auto& process : ready_) process->kill();
}

bool Spares::serve(Forked& forked) {
  while (!customers_.empty()) {
    auto& waiters = customers_.front().waiters;
    Waiter waiter = kj::mv(waiters.front());
    waiters.pop_front();
    waiting_--;
    if (waiters.empty()) {
      customers_.pop_front();
    } else {
      customers_.splice(customers_.end(), customers_, customers_.begin());
    }
    if (!waiter->isWaiting()) continue;
    waiter->fulfill(std::move(forked));
    return true;
  }
  return false;
}

void Spares::onForked(Forked forked) {
  const bool succeeded = forked.has_value();
  if (!succeeded) wantedSpares_ = 0;
  if (serve(forked)) {
    if (succeeded) restock_.setIn(forks_ == 1 ? kFirstRestockDelay : kRestockDelay);
  } else if (succeeded) {
    ready_.push_back(std::move(*forked));
  }
  orderNow_.setNow();
}

void Spares::onZygoteDied(int waitStatus) {
  // One that was killed is worth replacing. One that fails by itself would fail again.
  const bool killed = WIFSIGNALED(waitStatus) && WTERMSIG(waitStatus) == SIGKILL;
  broken_ = !zygote_->hasAnswered() && !killed;
  wantedSpares_ = 0;
  orderNow_.setNow();
}

void Spares::order() {
  while (zygote_->pendingForks() < kForksInFlight &&
         zygote_->pendingForks() + ready_.size() < waiting_ + wantedSpares_) {
    try {
      if (broken_) throw std::runtime_error(fmt::format("{} does not work here", program_.native()));
      if (zygote_->isDead()) startZygote();
      zygote_->requestFork(/*isSpare=*/quiet_ && waiting_ == 0);
      if (++forks_ == kManyForks) onManyForks_(zygote_->pid());
    } catch (const std::runtime_error& error) {
      wantedSpares_ = 0;
      // What is in flight may yet serve those who wait, and brings us back here.
      if (zygote_->pendingForks() > 0) return;
      Forked failure = std::unexpected(error.what());
      serve(failure);
    }
  }
}

}  // namespace bulkhead

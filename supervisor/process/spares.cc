#include "supervisor/process/spares.h"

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

/** Does now what would hold up its context's start. */
void prepare(Process& spare) try {
  // Its first page fault.
  std::ignore = spare.vitals().requests.fetch_or(0);
  spare.startCpuTicks();
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): its context tries again, and reports it.
}

}  // namespace

Spares::Spares(kj::UnixEventPort& events, Source source)
    : events_(events),
      source_(std::move(source)),
      orderNow_(events.getTimer(), [this] { order(); }),
      restock_(events.getTimer(), [this] {
        wantedSpares_ = kSpares;
        quiet_ = !std::exchange(ranOut_, false);
        order();
      }) {
  startZygote();
}

void Spares::startZygote() {
  zygote_ = std::make_unique<Zygote>(events_, source_.start(),
                                     Zygote::Listener{.forked = std::bind_front(&Spares::onForked, this),
                                                      .died = std::bind_front(&Spares::onDied, this)});
}

kj::Promise<Forked> Spares::take(const void* customer) {
  while (!ready_.empty()) {
    auto process = std::move(ready_.front());
    ready_.pop_front();
    if (!process->isAlive()) continue;
    process->resumeIfStopped();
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

kj::Promise<Forked> Spares::takeForTemplate() {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<Forked>();
  templateWaiters_.push_back(kj::mv(fulfiller));
  orderNow_.setNow();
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

void Spares::onForked(Forked forked, ipc::ForkKind kind) {
  orderNow_.setNow();
  // Whatever held up the zygote's reply may have stopped the fork too.
  if (forked) (*forked)->resumeIfStopped();
  if (kind == ipc::ForkKind::kTemplate) {
    templateWaiters_.front()->fulfill(std::move(forked));
    return templateWaiters_.pop_front();
  }
  const bool succeeded = forked.has_value();
  if (!succeeded) wantedSpares_ = 0;
  if (serve(forked)) {
    if (succeeded) restock_.setIn(forks_ == 1 ? kFirstRestockDelay : kRestockDelay);
  } else if (succeeded) {
    prepare(**forked);
    ready_.push_back(std::move(*forked));
  }
}

void Spares::onDied(int waitStatus) {
  // One that was killed is worth replacing. One that fails by itself would fail again.
  const bool killed = WIFSIGNALED(waitStatus) && WTERMSIG(waitStatus) == SIGKILL;
  broken_ = !zygote_->hasAnswered() && !killed;
  wantedSpares_ = 0;
  orderNow_.setNow();
  if (onZygoteDied) onZygoteDied();
}

std::optional<ipc::ForkKind> Spares::wanted() const {
  if (zygote_->pendingForks() >= kForksInFlight) return std::nullopt;
  const size_t templates = zygote_->pendingTemplates();
  if (templates < templateWaiters_.size()) return ipc::ForkKind::kTemplate;
  if (zygote_->pendingForks() - templates + ready_.size() >= waiting_ + wantedSpares_) return std::nullopt;
  return quiet_ && waiting_ == 0 ? ipc::ForkKind::kSpare : ipc::ForkKind::kContext;
}

void Spares::order() {
  while (const auto kind = wanted()) {
    try {
      if (broken_) throw std::runtime_error(source_.complaintIfBroken);
      if (zygote_->isDead()) startZygote();
      zygote_->requestFork({.kind = *kind, .expectsReaders = expectsReaders_});
      if (++forks_ == kManyForks) source_.onManyForks(zygote_->pid());
    } catch (const std::runtime_error& error) {
      wantedSpares_ = 0;
      // What is in flight may yet serve those who wait, and brings us back here.
      if (zygote_->pendingForks() > 0) return;
      onForked(std::unexpected(error.what()), *kind);
    }
  }
}

}  // namespace bulkhead

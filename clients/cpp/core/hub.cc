#include "clients/cpp/core/hub.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>

#include "clients/cpp/core/hosted.h"

namespace bulkhead::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLongestTurn = 1ms;
constexpr Duration kLongestGreeting = 20s;
constexpr Duration kLongestFarewell = 5s;
constexpr int kEventsAtOnce = 256;

/** What epoll reports, besides the ids of sandboxes for their doorbells. */
constexpr uint32_t kControl = ipc::kMaxHosted;
constexpr uint32_t kWakeUp = kControl + 1;
constexpr uint32_t kTimer = kControl + 2;

/** Counted in each child, since `getpid` is a system call. */
std::atomic<unsigned> forks = 0;

unsigned startCountingForks() {
  [[maybe_unused]] static const int kOnce = pthread_atfork(nullptr, nullptr, [] { forks++; });
  return forks;
}

int watch(int epoll, int operation, int fd, uint32_t key, uint32_t events = EPOLLIN) {
  epoll_event event{.events = events, .data = {.u32 = key}};
  return epoll_ctl(epoll, operation, fd, &event);
}

timespec toTimespec(Duration duration) { return {.tv_sec = duration / 1s, .tv_nsec = (duration % 1s).count()}; }

/** With no `events`, waits for the other end to close. False if the time ran out. */
bool awaitSocket(int socket, short events, Duration longest) {
  pollfd watched{.fd = socket, .events = events, .revents = 0};
  for (const auto end = Clock::now() + longest; longest > 0s; longest = end - Clock::now()) {
    const timespec timeout = toTimespec(longest);
    if (ppoll(&watched, 1, &timeout, nullptr) > 0) return true;
  }
  return false;
}

void drain(int counter) {
  eventfd_t ignored = 0;
  eventfd_read(counter, &ignored);
}

}  // namespace

Hub::Hub(Peer peer) : peer_(std::move(peer)), control_(kj::mv(peer_.socket)), forksAtStart_(startCountingForks()) {
  try {
    epoll_ = kj::AutoCloseFd(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1"));
    wakeUp_ = kj::AutoCloseFd(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
    timer_ = kj::AutoCloseFd(checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"));
    returnAlarm(borrowAlarm());
    checked(watch(epoll_, EPOLL_CTL_ADD, control_.descriptor(), kControl), "epoll_ctl");
    checked(watch(epoll_, EPOLL_CTL_ADD, wakeUp_, kWakeUp), "epoll_ctl");
    checked(watch(epoll_, EPOLL_CTL_ADD, timer_, kTimer), "epoll_ctl");
    awaitHello();
  } catch (const std::runtime_error& error) {
    shutdown(control_.descriptor(), SHUT_RDWR);
    join();
    throw std::runtime_error("cannot use " + peer_.description + ": " + error.what());
  }
}

Hub::~Hub() = default;

void Hub::awaitHello() {
  if (!awaitSocket(control_.descriptor(), POLLIN, kLongestGreeting)) throw std::runtime_error("it does not answer");
  const std::optional<Event> event = control_.receive();
  const auto* hello = event ? std::get_if<Event::Hello>(&event->what) : nullptr;
  if (hello == nullptr) throw std::runtime_error("it does not say hello");
  if (hello->version != ipc::kHostProtocolVersion) {
    throw std::runtime_error("it speaks version " + std::to_string(hello->version) +
                             " of the protocol, and this client version " + std::to_string(ipc::kHostProtocolVersion));
  }
  if (event->descriptors.empty()) throw std::runtime_error("the host has too many open files (see `ulimit -n`)");
  caps_ = hello->caps;
  board_ = ipc::Mapping::shared(event->descriptors[0], sizeof(ipc::CallBoard));
}

bool Hub::isInForkedChild() const { return forks.load(std::memory_order_relaxed) != forksAtStart_; }

void Hub::checkProcess() const {
  if (isInForkedChild()) throw std::logic_error("a runtime cannot be used after a fork: start another in the child");
}

Stats Hub::stats() {
  checkProcess();
  Stats stats{.sandboxes = tally_.sandboxes.count(),
              .queued = tally_.queued.count(),
              .calls = tally_.calls,
              .openCalls = tally_.openCalls.count()};
  for (size_t i = std::to_underlying(Reason::kTerminated); i < tally_.stops.size(); i++) {
    stats.stops[static_cast<Reason>(i)] = tally_.stops.at(i);
  }
  const std::scoped_lock lock(mutex_);
  for (uint32_t id = 0; id < hosted_.size(); id++) {
    if (hosted_[id]) stats.memoryBytes += slot(id).memoryBytes;
  }
  return stats;
}

void Hub::close() {
  if (isInForkedChild()) return;
  const std::scoped_lock lock(receiving_);
  endAll({.reason = Reason::kTerminated, .message = "the runtime is closed"});
}

void Hub::join() {
  if (isInForkedChild()) return;
  std::call_once(joined_, [this] {
    const auto end = Clock::now() + kLongestFarewell;
    while (!isGivenUp_ && !awaitSocket(control_.descriptor(), 0, Watchdog::kPeriod) && Clock::now() < end) {
      if (isStopped(peer_.pid)) giveUp();
    }
    if (peer_.isChild) reap(peer_.pid);
  });
}

void Hub::abandon() {
  if (isInForkedChild()) return;
  List dropped;
  const std::scoped_lock lock(mutex_);
  isAbandoned_ = true;
  dropped.swap(listed_);
  // All that was hosted has ended, so nothing uses these without the lock any more.
  control_.close();
  for (kj::AutoCloseFd* descriptor : {&epoll_, &wakeUp_, &timer_}) *descriptor = nullptr;
  spareAlarms_.clear();
}

void Hub::endAll(CallFailure why, bool isUnanswered) {
  why.isRuntimeGone = true;
  List ended;
  {
    const std::scoped_lock lock(mutex_);
    if (isGone_.exchange(true)) return;
    whyGone_ = why;
    ended.swap(hosted_);
    epoll_ctl(epoll_, EPOLL_CTL_DEL, control_.descriptor(), nullptr);
  }
  shutdown(control_.descriptor(), SHUT_WR);
  for (const auto& hosted : ended) {
    Event event{.what = Ending{.failure = why, .isUnanswered = isUnanswered}};
    if (hosted) hosted->deliver(event);
  }
}

Result<uint32_t> Hub::admit(std::shared_ptr<Hosted> hosted) {
  const std::scoped_lock lock(mutex_);
  if (whyGone_) return std::unexpected(*whyGone_);
  if (freeIds_.empty()) {
    if (hosted_.size() == ipc::kMaxHosted) {
      const std::string message = "this runtime has " + std::to_string(ipc::kMaxHosted) + " sandboxes already";
      return std::unexpected(CallFailure{.reason = Reason::kOverloaded, .message = message});
    }
    freeIds_.push_back(hosted_.size());
    hosted_.emplace_back();
  }
  const uint32_t id = freeIds_.back();
  freeIds_.pop_back();
  hosted_[id] = std::move(hosted);
  slot(id).memoryBytes = 0;
  return id;
}

std::shared_ptr<Hosted> Hub::find(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  return id < hosted_.size() ? hosted_[id] : nullptr;
}

void Hub::send(Packet packet) {
  if (isGone_) return;
  control_.send(std::move(packet));
  watchBacklog();
}

void Hub::watchBacklog() {
  if (control_.backlog() == Control::Backlog::kNone && !watchesForRoom_) return;
  if (control_.backlog() == Control::Backlog::kTime) wakeAt(Clock::now() + kRetryDelay);
  const std::scoped_lock lock(mutex_);
  // Again if another thread has changed the backlog, and seen no need to come here.
  while (!isGone_ && watchesForRoom_ != (control_.backlog() == Control::Backlog::kRoom)) {
    watchesForRoom_ = !watchesForRoom_;
    watch(epoll_, EPOLL_CTL_MOD, control_.descriptor(), kControl, watchesForRoom_ ? EPOLLIN | EPOLLOUT : EPOLLIN);
  }
}

void Hub::exchange() {
  const std::scoped_lock lock(receiving_);
  if (isGone_) return;
  try {
    for (int i = 0; i < kEventsAtOnce; i++) {
      std::optional<Event> event = control_.receive();
      if (!event) break;
      watchdog_.onEvent();
      dispatch(*event);
    }
  } catch (const std::runtime_error& error) {
    return endAll({.reason = Reason::kCrashed, .message = std::string("the supervisor is gone: ") + error.what()});
  }
  control_.flush();
  watchBacklog();
}

void Hub::checkSupervisor() {
  const std::scoped_lock lock(receiving_);
  if (isGone_ || !watchdog_.hasGivenUp(control_, peer_.pid)) return;
  giveUp();
  endAll({.reason = Reason::kCrashed, .message = "the supervisor does not answer"}, true);
}

/** Sandboxes end with their supervisor. A shared one ends this host's when it goes on, and finds the socket closed. */
void Hub::giveUp() {
  if (!isGivenUp_.exchange(true) && peer_.isChild) kill(peer_.pid, SIGKILL);
}

void Hub::dispatch(Event& event) {
  const std::shared_ptr<Hosted> hosted = find(event.id);
  if (!hosted) return;
  hosted->deliver(event);
  if (!std::holds_alternative<Ending>(event.what)) return;
  const std::scoped_lock lock(mutex_);
  hosted_[event.id] = nullptr;
  freeIds_.push_back(event.id);
}

void Hub::enlist(std::shared_ptr<Hosted> hosted) {
  const std::scoped_lock lock(mutex_);
  if (isAbandoned_) return;
  listed_.push_back(std::move(hosted));
  hasNewlyListed_ = true;
  if (!turnEndsAt_) signal();
}

void Hub::unlist(const Hosted& hosted) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(listed_, [&](const auto& listed) { return listed.get() == &hosted; });
}

void Hub::signal() {
  if (!std::exchange(isSignalled_, true)) eventfd_write(wakeUp_, 1);
}

bool Hub::watchDoorbell(uint32_t id, int doorbell) { return watch(epoll_, EPOLL_CTL_ADD, doorbell, id) == 0; }

void Hub::forgetDoorbell(int doorbell) { epoll_ctl(epoll_, EPOLL_CTL_DEL, doorbell, nullptr); }

void Hub::wakeAt(Clock::time_point time) {
  const std::scoped_lock lock(mutex_);
  if (time >= timerAt_) return;
  timerAt_ = time;
  const itimerspec once{.it_interval = {}, .it_value = toTimespec(time.time_since_epoch())};
  timerfd_settime(timer_, TFD_TIMER_ABSTIME, &once, nullptr);
}

kj::AutoCloseFd Hub::borrowAlarm() {
  const std::scoped_lock lock(mutex_);
  if (spareAlarms_.empty()) return kj::AutoCloseFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  kj::AutoCloseFd alarm = kj::mv(spareAlarms_.back());
  spareAlarms_.pop_back();
  return alarm;
}

void Hub::returnAlarm(kj::AutoCloseFd alarm) {
  const std::scoped_lock lock(mutex_);
  if (alarm != nullptr && !isAbandoned_) spareAlarms_.push_back(kj::mv(alarm));
}

Hub::Wakening Hub::sleep(int alarm, int doorbell, Duration longest) {
  const Control::Backlog backlog = isGone_ ? Control::Backlog::kNone : control_.backlog();
  if (alarm < 0 || backlog == Control::Backlog::kTime) longest = std::min(longest, kRetryDelay);
  const short wanted = backlog == Control::Backlog::kRoom ? POLLIN | POLLOUT : POLLIN;
  std::array<pollfd, 3> watched{
      {{alarm, POLLIN, 0}, {doorbell, POLLIN, 0}, {isGone_ ? -1 : control_.descriptor(), wanted, 0}}};
  const timespec timeout = toTimespec(std::max(longest, Duration::zero()));
  const bool wasSignalled = ppoll(watched.data(), watched.size(), &timeout, nullptr) < 0;
  if (watched[0].revents != 0) drain(alarm);
  return {.isRung = watched[1].revents != 0,
          .hasEvents = watched[2].revents != 0 || backlog == Control::Backlog::kTime,
          .wasSignalled = wasSignalled};
}

void Hub::poll() {
  if (isInForkedChild()) return;
  const auto now = Clock::now();
  {
    const std::scoped_lock lock(mutex_);
    if (!turnEndsAt_) turnEndsAt_ = now + kLongestTurn;
    if (std::exchange(isSignalled_, false)) drain(wakeUp_);
  }
  handleDescriptors();
  List list = takeListed();
  std::erase_if(list, [&](const auto& hosted) { return !hosted->serve(now); });
  putBack(std::move(list));
}

void Hub::handleDescriptors() {
  std::array<epoll_event, kEventsAtOnce> events;
  const int count = epoll_wait(epoll_, events.data(), kEventsAtOnce, 0);
  for (int i = 0; i < count; i++) {
    const uint32_t key = events[i].data.u32;
    if (key == kControl) {
      exchange();
    } else if (key == kTimer) {
      handleTimer();
    } else if (const auto hosted = find(key)) {
      hosted->onDoorbell();
    }
  }
}

void Hub::handleTimer() {
  List all;
  {
    const std::scoped_lock lock(mutex_);
    drain(timer_);
    timerAt_ = kNever;
    all = hosted_;
  }
  exchange();
  // The timer is set for the earliest deadline alone, and not put off when that call ends.
  const auto now = Clock::now();
  Clock::time_point next = kNever;
  for (const auto& hosted : all) {
    if (hosted) next = std::min(next, hosted->onTimer(now));
  }
  if (std::ranges::any_of(all, [](const auto& hosted) { return hosted && hosted->isAwaitingSupervisor(); })) {
    checkSupervisor();
    next = std::min(next, now + Watchdog::kPeriod);
  }
  wakeAt(next);
}

bool Hub::spin() {
  if (isInForkedChild()) return false;
  List list = takeListed();
  const auto hasWork = [&] { return hasNewlyListed_ || std::ranges::any_of(list, &Hosted::hasWork); };
  const bool isWorthPolling = !list.empty() && (hasWork() || spinPolicy_.spinUntil(kSpinWindow, hasWork));
  if (!isWorthPolling) std::erase_if(list, std::mem_fn(&Hosted::tryRest));
  putBack(std::move(list));

  const std::scoped_lock lock(mutex_);
  if (!listed_.empty() && turnEndsAt_ && Clock::now() < *turnEndsAt_) return true;
  turnEndsAt_.reset();
  if (!listed_.empty()) signal();
  return false;
}

/** The list is gone through with no lock held, while others may add to it. */
Hub::List Hub::takeListed() {
  const std::scoped_lock lock(mutex_);
  hasNewlyListed_ = false;
  return std::exchange(listed_, {});
}

void Hub::putBack(List list) {
  const std::scoped_lock lock(mutex_);
  if (isAbandoned_) return;
  std::ranges::move(listed_, std::back_inserter(list));
  listed_ = std::move(list);
  // A callback may have had a turn of its own, and ended it.
  if (!turnEndsAt_ && !listed_.empty()) signal();
}

}  // namespace bulkhead::core

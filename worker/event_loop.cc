#include "worker/event_loop.h"

#include <poll.h>

#include "js-api/messaging/messaging.h"
#include "js-api/real_node.h"
#include "js-api/timers/timers.h"
#include "js-api/trace/recorder.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** However many messages wait, timers and I/O get their turn this often. */
constexpr auto kMessageSlice = 500us;
/** While messages follow each other this closely, the loop spares itself the system call between them. */
constexpr auto kPollInterval = 50us;
/** A socket's last data, its end and its closing take a turn each. */
constexpr int kMostCatchUpTurns = 4;
constexpr uint64_t kSettleAfterMs = 200;
constexpr uint64_t kTrimAfterMs = 2000;

void check(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), "libuv");
}

}  // namespace

template <auto Method, typename Handle, typename... Rest>
void EventLoop::callback(Handle* handle, Rest... /*unused*/) {
  auto& self = *static_cast<EventLoop*>(handle->loop->data);
  // Before anything is taken in, or the supervisor could see an idle context and no message in flight.
  self.markBusy();
  (self.*Method)();
}

EventLoop::EventLoop(Engine& engine, js::Surroundings& surroundings, MemoryBudget& budget)
    : engine_(engine),
      realm_(engine.realm()),
      surroundings_(surroundings),
      ports_(surroundings.ports()),
      vitals_(surroundings.vitals()),
      budget_(budget),
      spinner_(ports_),
      loop_(realm_.node != nullptr ? realm_.node->loop() : ownLoop_) {
  check(realm_.node != nullptr ? uv_loop_fork(&loop_) : uv_loop_init(&loop_));
  loop_.data = this;
  check(uv_poll_init(&loop_, &link_, surroundings.link().socket()));
  check(uv_poll_start(&link_, UV_READABLE, callback<&EventLoop::onLinkReadable>));
  check(uv_poll_init(&loop_, &doorbells_, ports_.doorbells()));
  check(uv_poll_start(&doorbells_, UV_READABLE, callback<&EventLoop::onDoorbell>));
  check(uv_async_init(&loop_, &wake_, callback<&EventLoop::onWake>));
  check(uv_check_init(&loop_, &check_));
  check(uv_check_start(&check_, callback<&EventLoop::onCheck>));
  check(uv_timer_init(&loop_, &timer_));
  check(uv_timer_init(&loop_, &trim_));
}

void EventLoop::leave(std::unique_ptr<EventLoop> self) {
  const auto close = [](uv_handle_t* handle, void* data) {
    const auto& self = *static_cast<EventLoop*>(data);
    if (uv_is_closing(handle) == 0 && (self.realm_.node == nullptr || self.isOwn(handle))) uv_close(handle, nullptr);
  };
  uv_walk(&self->loop_, close, self.get());
  if (self->realm_.node == nullptr) {
    uv_run(&self->loop_, UV_RUN_NOWAIT);
    uv_loop_close(&self->loop_);
    return;
  }
  // A turn would run the timers of Node.js. So the handles finish closing in each fork's first turn.
  static std::unique_ptr<EventLoop> closing;
  closing = std::move(self);
}

bool EventLoop::isOwn(const uv_handle_t* handle) const {
  return reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(this) < sizeof *this;
}

unsigned EventLoop::otherHandles() const {
  // These are always active: `link_`, `doorbells_`, `wake_` and `check_`.
  unsigned own = 4;
  for (const uv_timer_t* timer : {&timer_, &trim_}) own += uv_is_active(reinterpret_cast<const uv_handle_t*>(timer));
  return loop_.active_handles - own;
}

uint64_t EventLoop::untilNodesTimer() {
  uint64_t soonest = UINT64_MAX;
  const auto look = [](uv_handle_t* handle, void* soonest) {
    if (handle->type != UV_TIMER || uv_is_active(handle) == 0) return;
    if (static_cast<EventLoop*>(handle->loop->data)->isOwn(handle)) return;
    auto& milliseconds = *static_cast<uint64_t*>(soonest);
    milliseconds = std::min(milliseconds, uv_timer_get_due_in(reinterpret_cast<uv_timer_t*>(handle)));
  };
  uv_update_time(&loop_);
  uv_walk(&loop_, look, &soonest);
  return soonest;
}

/** Node.js keeps an idle handle active meanwhile, and we have none. */
bool EventLoop::hasNodesImmediates() const { return loop_.idle_handles.next != &loop_.idle_handles; }

/** Node.js tells the recorder only where its tasks begin. */
void EventLoop::endNodesTask() const {
  if (realm_.recorder != nullptr && realm_.node != nullptr) realm_.recorder->end();
}

bool EventLoop::hasOtherHandles() {
  bool found = false;
  const auto look = [](uv_handle_t* handle, void* found) {
    const auto* self = static_cast<EventLoop*>(handle->loop->data);
    // Node.js has timers and the like from its start.
    const bool isSocket =
        self->realm_.node != nullptr ? handle->type == UV_TCP : !self->isOwn(handle) && uv_has_ref(handle) != 0;
    if (isSocket && uv_is_closing(handle) == 0) *static_cast<bool*>(found) = true;
  };
  uv_walk(&loop_, look, &found);
  return found;
}

void EventLoop::run() {
  uv_update_time(&loop_);
  uv_timer_start(&trim_, callback<&EventLoop::onTrim>, kSettleAfterMs, 0);
  runFirstTimers();
  while (turn() || findsMoreToDo()) {
  }
}

bool EventLoop::turn() {
  isAtTimers_ = false;
  ports_.flush();
  if (!isAlive()) return false;
  if (vitals_.take(ipc::Vitals::kFinish)) {
    // In case the context goes on after all.
    vitals_.requests |= ipc::Vitals::kTellWhenIdle;
    return false;
  }
  setTimer();
  const bool sleeps = !hasWorkNow() && !spinner_.spin() && prepareToSleep();
  vitals_.pulse.endTurn(sleeps);
  if (!sleeps && maySkipPoll()) {
    onCheck();
    return true;
  }
  uv_run(&loop_, sleeps ? UV_RUN_ONCE : UV_RUN_NOWAIT);
  endNodesTask();
  if (ports_.readyCount() > 0) nextPoll_ = Clock::now() + kPollInterval;
  return true;
}

bool EventLoop::maySkipPoll() {
  if (realm_.pendingImmediates > 0 || realm_.io.hasTasks() || hasNodesImmediates()) return false;
  return ports_.hasDeliverable() && Clock::now() < nextPoll_;
}

bool EventLoop::isBehind() {
  const auto timer = realm_.timers.nextDue();
  return realm_.pendingImmediates > 0 || (timer && *timer <= Clock::now()) || mayHaveEvents();
}

bool EventLoop::hasEngineTaskDue() const {
  const auto task = engine_.platform.nextTaskDue();
  return task && *task <= Clock::now();
}

void EventLoop::catchUp() {
  runEngineTasks();
  js::runImmediates(realm_);
  if (realm_.timers.size() > 0) js::runTimers(realm_);
  ports_.flush();
  if (!mayHaveEvents()) return;
  for (int turns = 0; turns < kMostCatchUpTurns && (turns == 0 || realm_.io.hasTasks()); turns++) {
    ports_.flush();
    uv_run(&loop_, UV_RUN_NOWAIT);
  }
}

bool EventLoop::mayHaveEvents() {
  // libuv does not count a socket or timer that the script has called `unref` on.
  if (realm_.node != nullptr && (hasOtherHandles() || untilNodesTimer() == 0)) return true;
  return otherHandles() > 0 || realm_.io.anyHold() || realm_.io.hasTasks() || ports_.anyHold() ||
         realm_.waiters.anyParked() || realm_.waiters.anyNotified() || realm_.io.awaitsOthers();
}

/**
 * libuv runs the timers phase at the end of a turn, so the first one is ours to run. In Node.js it
 * usually finds the script's `setTimeout(f, 0)` due, because starting up is slow. Here it always does.
 */
void EventLoop::runFirstTimers() {
  if (realm_.node != nullptr) {
    if (!hasNodesImmediates() || untilNodesTimer() > 1) return;
    while (untilNodesTimer() > 0) poll(nullptr, 0, 1);
    // In this mode libuv begins with the timers, and ours then stops it.
    uv_timer_start(&timer_, [](uv_timer_t* timer) { uv_stop(timer->loop); }, 0, 0);
    uv_run(&loop_, UV_RUN_DEFAULT);
    return endNodesTask();
  }
  const auto limit = Clock::now() + 1ms;
  if (realm_.timers.nextDue().value_or(Clock::time_point::max()) > limit) return;
  while (Clock::now() < limit) poll(nullptr, 0, 1);
  js::runTimers(realm_);
}

bool EventLoop::findsMoreToDo() {
  const uint64_t callsBefore = vitals_.callsSent;
  const bool wasAlive = isAlive();
  const v8::HandleScope scope(engine_.isolate());
  realm_.runTask(js::Hook::kBeforeExit);
  ports_.flush();
  const bool mayGetMessages = (!wasAlive || vitals_.callsSent != callsBefore) && isAlive();
  return hasWorkNow() || awaitsMoreThanMessages() || mayGetMessages;
}

bool EventLoop::isAlive() {
  return awaitsMoreThanMessages() || ports_.anyHold() || realm_.waiters.anyParked() || realm_.io.awaitsOthers() ||
         hasWorkNow();
}

bool EventLoop::awaitsMoreThanMessages() const {
  if (realm_.timers.anyHold() || realm_.io.anyHold()) return true;
  return realm_.node != nullptr &&
         (otherHandles() > 0 || loop_.active_reqs.count > 0 || loop_.closing_handles != nullptr);
}

bool EventLoop::hasWorkNow() {
  if (realm_.pendingImmediates > 0 || realm_.io.hasTasks() || hasNodesImmediates()) return true;
  return realm_.waiters.anyNotified() || ports_.hasDeliverable() || hasEngineTaskDue();
}

bool EventLoop::prepareToSleep() {
  if (budget_.hasAnythingToTrim()) uv_timer_start(&trim_, callback<&EventLoop::onTrim>, kTrimAfterMs, 0);
  if (!ports_.trySleep() || !realm_.embedding().trySleep()) return false;
  if (awaitsMoreThanMessages()) return true;
  setIdle(true);
  if (!vitals_.take(ipc::Vitals::kTellWhenIdle)) return true;

  // Sending may take in answers, so it is done as busy. The supervisor then asks again if it was too quick.
  setIdle(false);
  surroundings_.link().tell(surroundings_.link().supervisor().idleRequest(ipc::sizeHint()));
  surroundings_.link().flush();
  if (hasWorkNow()) return false;
  setIdle(true);
  if ((vitals_.requests & ipc::Vitals::kTellWhenIdle) == 0) return true;
  setIdle(false);
  return false;
}

void EventLoop::markBusy() {
  setIdle(false);
  vitals_.pulse.wake();
}

void EventLoop::setIdle(bool idle) {
  if (std::exchange(idle_, idle) != idle) vitals_.idleEpoch++;
}

void EventLoop::setTimer() {
  auto due = realm_.timers.nextDue();
  if (const auto task = engine_.platform.nextTaskDue(); task && (!due || *task < *due)) due = task;
  if (std::exchange(timerDue_, due) == due) return;
  if (!due) {
    uv_timer_stop(&timer_);
    return;
  }
  uv_update_time(&loop_);
  const auto delay = std::chrono::ceil<std::chrono::milliseconds>(*due - Clock::now());
  uv_timer_start(&timer_, callback<&EventLoop::onTimer>, std::max<int64_t>(delay.count(), 0), 0);
}

void EventLoop::onLinkReadable() { surroundings_.link().receive(); }

void EventLoop::onDoorbell() { ports_.answerDoorbells(); }

void EventLoop::onCheck() {
  endNodesTask();
  ipc::bump(vitals_.turns);
  surroundings_.serveRequests();
  runEngineTasks();
  realm_.waiters.deliver();
  realm_.io.run(js::Io::Phase::kPoll);
  realm_.embedding().deliver();
  deliverMessages();
  isAtTimers_ = true;
  js::runImmediates(realm_);
  realm_.io.run(js::Io::Phase::kClose);
}

void EventLoop::onTimer() {
  if (const auto due = std::exchange(timerDue_, std::nullopt)) vitals_.pulse.noteTimer(*due);
  js::runTimers(realm_);
}

void EventLoop::onTrim() {
  budget_.trim();
  MemoryBudget::settle();
}

void EventLoop::deliverMessages() {
  if (ports_.readyCount() == 0) return;
  const auto end = Clock::now() + kMessageSlice;
  // Until each port in turn has had nothing.
  for (size_t misses = 0; misses < ports_.readyCount();) {
    if (!js::deliverNext(realm_, *ports_.nextReady())) {
      misses++;
      continue;
    }
    misses = 0;
    spinner_.onDelivered();
    if (Clock::now() >= end) return;
  }
}

void EventLoop::runEngineTasks() {
  if (!engine_.platform.nextTaskDue()) return;
  const auto limit = Clock::now();
  while (const auto task = engine_.platform.takeTask(limit)) {
    const v8::HandleScope scope(engine_.isolate());
    realm_.beginTask(ipc::Phase::kEngine);
    task->Run();
    realm_.endTask();
  }
}

}  // namespace bulkhead

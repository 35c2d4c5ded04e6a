// The `timeout` of `node:vm`, for which Node.js would start a thread.
#include <sys/time.h>

#include <atomic>
#include <csignal>

#include "js-api/natives.h"
#include "js-api/realm.h"
#include "worker/interrupts.h"

namespace bulkhead {
namespace {

constexpr auto kNever = Clock::time_point::max();

v8::Isolate* isolate = nullptr;
/** The earliest, if timeouts are nested. */
std::atomic<Clock::time_point> deadline = kNever;
std::atomic<bool> isTerminating = false;

void onTick(int /*signal*/, siginfo_t* /*info*/, void* interrupted) {
  if (Clock::now() < deadline.load() || !interrupts::holdsNoLock(interrupted) || isTerminating.exchange(true)) return;
  isolate->TerminateExecution();
}

/** The clock of elapsed time is taken, so this one ticks while the script runs. */
void setTicking(bool isTicking) {
  struct sigaction action{};
  action.sa_sigaction = onTick;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  const timeval period{.tv_sec = 0, .tv_usec = isTicking ? 1000 : 0};
  const itimerval timer{.it_interval = period, .it_value = period};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

/** Takes milliseconds and a function. Returns true if it has cut that short. */
void runWithTimeout(js::Call call) {
  isolate = call.GetIsolate();
  const auto own = Clock::now() + std::chrono::milliseconds(js::toIndex(call[0]));
  const auto outer = deadline.exchange(std::min(own, deadline.load()));
  if (outer == kNever) setTicking(true);
  std::ignore = call[1].As<v8::Function>()->Call(js::Realm::of(call).context(), v8::Undefined(isolate), 0, nullptr);
  deadline = outer;
  if (outer == kNever) setTicking(false);
  if (!isTerminating || Clock::now() >= outer) return;
  isolate->CancelTerminateExecution();
  isTerminating = false;
  call.GetReturnValue().Set(true);
}

constexpr auto kNatives = std::to_array<js::Native>({{"runWithTimeout", runWithTimeout}});
const js::Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead

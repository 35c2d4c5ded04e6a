#include "supervisor/base/suspension.h"

#include <atomic>
#include <csignal>

namespace bulkhead::suspension {
namespace {

std::atomic<Clock::time_point> ranAt;
std::atomic<Duration::rep> suspendedFor;

// A handler, so that it has run before any alarm that came due meanwhile.
void onContinued(int /*signal*/) {
  const auto now = Clock::now();
  suspendedFor += Duration(now - ranAt.exchange(now)).count();
}

}  // namespace

void watch() {
  noteRunning();
  std::signal(SIGCONT, onContinued);
}

void noteRunning() { ranAt.store(Clock::now(), std::memory_order_relaxed); }

Duration total() { return Duration(suspendedFor); }

}  // namespace bulkhead::suspension

#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "ipc/base/system.h"

namespace bulkhead::ipc {

/** Monotonic nanoseconds, which all processes count alike. */
inline int64_t toTicks(Clock::time_point time) { return Duration(time.time_since_epoch()).count(); }

/** What an event loop shows of itself to whoever watches. It costs a look at the clock for each turn, not each task. */
class Pulse {
 public:
  // For the loop.

  /** The loop is about to look for events. With `sleeps`, it will wait for one. */
  void endTurn(bool sleeps) {
    const int64_t now = toTicks(Clock::now());
    noteDelay(now, now - turnStart_.load(kRelaxed));
    turnStart_.store(now, kRelaxed);
    if (sleeps != isAsleep()) change(now, sleeps);
  }

  void wake() {
    if (!isAsleep()) return;
    const int64_t now = toTicks(Clock::now());
    turnStart_.store(now, kRelaxed);
    change(now, false);
  }

  /** A timer that was due at `due` is about to run. */
  void noteTimer(Clock::time_point due) {
    const int64_t now = toTicks(Clock::now());
    noteDelay(now, now - toTicks(due));
  }

  // For a watcher, who gets sane values whatever the context wrote. A loop starts out asleep.

  bool isAsleep() const { return awake_.load(std::memory_order_acquire) == 0; }
  Duration sinceChange(Clock::time_point now) const { return since(changed_, now); }
  Duration turnSoFar(Clock::time_point now) const { return isAsleep() ? Duration() : since(turnStart_, now); }

  /** The longest turn or the latest timer, in this second and the one before. */
  Duration worstDelay(Clock::time_point now) const {
    const int64_t second = toTicks(now) / kSecond;
    Duration worst = turnSoFar(now);
    for (const Worst& recent : worst_) {
      if (recent.second.load(kRelaxed) >= second - 1) worst = std::max(worst, Duration(recent.delay.load(kRelaxed)));
    }
    return worst;
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr int64_t kSecond = 1'000'000'000;

  struct Worst {
    std::atomic<int64_t> second;
    std::atomic<int64_t> delay;
  };

  static Duration since(const std::atomic<int64_t>& then, Clock::time_point now) {
    return Duration(toTicks(now) - std::clamp<int64_t>(then.load(kRelaxed), 0, toTicks(now)));
  }

  void change(int64_t now, bool asleep) {
    changed_.store(now, kRelaxed);
    awake_.store(asleep ? 0 : 1, std::memory_order_release);
  }

  void noteDelay(int64_t now, int64_t delay) {
    const int64_t second = now / kSecond;
    Worst& worst = worst_[second % 2];
    if (worst.second.load(kRelaxed) == second && worst.delay.load(kRelaxed) >= delay) return;
    worst.delay.store(delay, kRelaxed);
    worst.second.store(second, kRelaxed);
  }

  std::atomic<uint32_t> awake_;
  std::atomic<int64_t> changed_;
  std::atomic<int64_t> turnStart_;
  std::array<Worst, 2> worst_;
};

}  // namespace bulkhead::ipc

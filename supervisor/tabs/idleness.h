#pragma once

#include "supervisor/base/alarm.h"
#include "supervisor/tabs/origin.h"
#include "supervisor/tabs/pause_clock.h"

namespace bulkhead {

class Context;

/**
 * Finds the moment from which nothing in a tab can happen: each context sleeps with no timer or I/O,
 * and no message is on its way. It costs a round trip nothing, because contexts only count in their
 * vitals. The supervisor watches one busy context at a time, and looks at all when that goes idle.
 * A tab that listens for broadcasts, waits for a lock or has a shared worker also waits for the others of its origin.
 */
class Idleness {
 public:
  Idleness(kj::Timer& timer, std::shared_ptr<Origin> origin, std::function<Context&()> root);
  ~Idleness();
  KJ_DISALLOW_COPY_AND_MOVE(Idleness);

  /** The watched context has gone idle, or a context has ended. */
  void reconsider();
  /** A context of the tab has been sent something. */
  void onMail();
  /** How long the tab has had nothing to do but listen for other tabs. */
  Duration timeListening() const { return listening_.total(); }

 private:
  /** Contexts, each with the `idleEpoch` at which it was seen to sleep. */
  using Sleepers = std::vector<std::pair<Context*, uint64_t>>;

  void check();
  /** Adds the tab's contexts if they all sleep. If not, it sees to it that this tab is checked again. */
  bool addSleepers(Sleepers& sleepers);
  bool listensToOthers() const;
  /** Whether it is a shared worker that a tab is connected to, or such a tab. */
  bool isLinked() const;
  void beginListening();
  void endListening();
  void lookForWaking();
  static bool areUndisturbed(const Sleepers& sleepers);
  void retry();

  std::shared_ptr<Origin> origin_;
  std::function<Context&()> root_;
  Duration delay_{};
  /** Between checks, in a tab that keeps going idle without being done. */
  Duration addedPause_{};
  /** Set while it has nothing to do but listen: the sum of its contexts' `idleEpoch`. */
  std::optional<uint64_t> listeningAt_;
  PauseClock listening_;
  Clock::time_point lastCheck_;
  Alarm check_;
  Alarm lookForWaking_;
};

}  // namespace bulkhead

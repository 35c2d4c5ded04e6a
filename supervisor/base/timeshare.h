#pragma once

#include <optional>
#include <vector>

#include "supervisor/base/alarm.h"
#include "supervisor/base/chores.h"

namespace bulkhead {

class Timeshare;

/** What the supervisor does for one context: the CPU time that it has spent, and the chores that are left. */
class Workload {
 public:
  /** `onSpent` is called after each piece of work. */
  explicit Workload(
      Timeshare& timeshare, std::function<void()> onSpent = [] {})
      : timeshare_(timeshare), onSpent_(std::move(onSpent)) {}
  ~Workload();
  KJ_DISALLOW_COPY_AND_MOVE(Workload);

  /** Runs `work` and then a slice of the chores that it brings up, at this context's expense. */
  template <typename Work>
  auto serve(Work work);

  Duration spent() const { return spent_; }
  bool hasChores() const { return !steps_.empty(); }
  kj::Promise<void> whenChoresDone();

 private:
  friend class Timeshare;

  Timeshare& timeshare_;
  std::function<void()> onSpent_;
  Duration spent_{};
  std::list<Chores::Step> steps_;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiters_;
  std::optional<std::list<Workload*>::iterator> placeInLine_;
};

/** Shares the supervisor's one thread between workloads: each gets a short slice in turn, with I/O in between. */
class Timeshare {
 public:
  explicit Timeshare(kj::Timer& timer);
  KJ_DISALLOW_COPY_AND_MOVE(Timeshare);

  /** A chore belongs to the workload that is being served, and failing that to the supervisor itself. */
  Chores& chores() { return chores_; }

 private:
  friend class Workload;

  /** False if another workload is being served, which then pays for this too. */
  bool begin(Workload& workload);
  void end(Workload& workload);
  void lineUp(Workload& workload);
  void serveNext();

  Chores chores_;
  Workload* current_ = nullptr;
  Duration cpuAtBeginning_{};
  std::list<Workload*> line_;
  Workload own_{*this};
  Alarm next_;
};

template <typename Work>
auto Workload::serve(Work work) {
  const bool began = timeshare_.begin(*this);
  KJ_DEFER(if (began) timeshare_.end(*this));
  return work();
}

}  // namespace bulkhead

#pragma once

#include <list>
#include <unordered_map>

#include "supervisor/base/alarm.h"
#include "supervisor/process/process.h"
#include "supervisor/process/procfs.h"

namespace bulkhead {

class Fairness;

/** The contexts of all tabs that have had a core of late. */
class RecentRunners {
 public:
  void note(pid_t pid, const Fairness& group, bool isTab);
  void forget(pid_t pid) { runs_.erase(pid); }
  size_t countInside(const Fairness& group) const;
  /** All but the group's workers, and only those of the last few milliseconds. */
  size_t countOutside(const Fairness& group) const;

 private:
  struct Run {
    const Fairness* group;
    bool isTab;
    Clock::time_point at;
  };
  std::unordered_map<pid_t, Run> runs_;
};

/**
 * The kernel shares the cores between processes, so a tab with a hundred busy workers would get a
 * hundred shares. When a tab has more busy contexts than there are cores, its busy workers take turns
 * on the cores that the others leave, or on one. Those that wait are halted: a lowered priority would
 * do too, but Linux does not let a user raise it again.
 */
class Fairness {
 public:
  Fairness(kj::Timer& timer, unsigned cores, RecentRunners& runners)
      : cores_(cores),
        runners_(runners),
        review_(timer, [this] { review(); }),
        calm_(timer, [this] { stopBatching(); }) {}

  /** A context has used another tick of CPU time, which ends its turn. */
  void onCpuTick(Process& process, const ProcessStatus& status, bool isTab);
  void forget(Process& process);

 private:
  struct Member {
    Process* process = nullptr;
    /** As of its last tick, and without those that we caused. */
    int64_t sleeps = 0;
    int64_t preemptions = 0;
    unsigned busyTicks = 0;
    Clock::time_point ranAt{};
    /** `running_` or `waiting_`, if it is in one. */
    std::list<Member*>* line = nullptr;
    std::list<Member*>::iterator place{};
  };

  static void leaveLine(Member& member);
  void moveTo(std::list<Member*>& line, Member& member);
  size_t places() const;
  void fillPlaces();
  /** Whether more of its contexts have been at work of late than the cores can keep going. */
  bool isCrowded() const { return runners_.countInside(*this) > cores_ + 1; }
  void stopBatching();
  /** Gives away the places of those that have gone to sleep. */
  void review();

  unsigned cores_;
  RecentRunners& runners_;
  std::unordered_map<const Process*, Member> members_;
  std::list<Member*> running_;
  std::list<Member*> waiting_;
  Clock::time_point tabBusyAt_;
  Alarm review_;
  Alarm calm_;
};

}  // namespace bulkhead

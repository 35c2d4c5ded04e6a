#include "supervisor/limits/fairness.h"

#include <algorithm>
#include <ranges>

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** A process that has a core to itself ticks more often than this, */
constexpr auto kLongestTick = 5ms;
/** and one that shares it with a few others more often than this. */
constexpr auto kRecently = 20ms;
/** A single busy tick may be no more than a worker's start. */
constexpr unsigned kBusyTicksBeforeTurns = 2;
constexpr auto kReviewInterval = 1ms;
constexpr auto kCalmAfter = 100ms;

}  // namespace

void RecentRunners::note(pid_t pid, const Fairness& group, bool isTab) {
  const auto now = Clock::now();
  std::erase_if(runs_, [&](const auto& item) { return item.second.at < now - kCalmAfter; });
  runs_[pid] = {.group = &group, .isTab = isTab, .at = now};
}

size_t RecentRunners::countInside(const Fairness& group) const {
  return std::ranges::count(runs_ | std::views::values, &group, &Run::group);
}

size_t RecentRunners::countOutside(const Fairness& group) const {
  const auto since = Clock::now() - kRecently;
  return std::ranges::count_if(runs_ | std::views::values,
                               [&](const Run& run) { return (run.group != &group || run.isTab) && run.at > since; });
}

void Fairness::onCpuTick(Process& process, const ProcessStatus& status, bool isTab) {
  Member& member = members_.try_emplace(&process, Member{.process = &process}).first->second;
  const int64_t sleeps = status.sleeps - process.halts();
  // A context that answers messages sleeps more often than it is preempted.
  const bool busy = sleeps - std::exchange(member.sleeps, sleeps) <=
                    status.preemptions - std::exchange(member.preemptions, status.preemptions);
  member.busyTicks = busy ? member.busyTicks + 1 : 0;
  member.ranAt = Clock::now();
  runners_.note(process.pid(), *this, isTab);
  // Each of many workers that are sent a stream would preempt the sender, for a message or two.
  const bool isBatched = !isTab && isCrowded();
  if (isBatched) calm_.setIn(kCalmAfter);
  const Pace alone = busy ? Pace::kOrdinary : Pace::kPrompt;
  process.setPace(isBatched ? Pace::kBatched : alone);
  if (isTab) {
    if (busy) tabBusyAt_ = member.ranAt;
    return;
  }
  // It was let run to answer a request, or this tick was on its way when it was halted.
  if (member.line == &waiting_) return process.setHalted(Halt::kAwaitsTurn, true);

  leaveLine(member);
  if (member.busyTicks >= kBusyTicksBeforeTurns) {
    if (waiting_.empty()) review();
    moveTo(waiting_.empty() && running_.size() < places() ? running_ : waiting_, member);
  }
  fillPlaces();
}

void Fairness::forget(Process& process) {
  runners_.forget(process.pid());
  auto forgotten = members_.extract(&process);
  if (forgotten) leaveLine(forgotten.mapped());
}

void Fairness::leaveLine(Member& member) {
  if (member.line != nullptr) std::exchange(member.line, nullptr)->erase(member.place);
}

void Fairness::moveTo(std::list<Member*>& line, Member& member) {
  leaveLine(member);
  member.line = &line;
  member.place = line.insert(line.end(), &member);
  member.ranAt = Clock::now();
  member.process->setHalted(Halt::kAwaitsTurn, &line == &waiting_);
}

size_t Fairness::places() const {
  const bool isTabBusy = tabBusyAt_ > Clock::now() - kRecently;
  const size_t others = runners_.countOutside(*this);
  // With one to spare, no core stands idle when a worker goes to sleep.
  if (others == 0) return cores_ + 1;
  if (running_.size() + waiting_.size() + (isTabBusy ? 1 : 0) < cores_) return cores_;
  return others < cores_ ? cores_ - others : 1;
}

void Fairness::fillPlaces() {
  if (waiting_.empty()) return;
  for (const size_t most = places(); !waiting_.empty() && running_.size() < most;) moveTo(running_, *waiting_.front());
  if (!waiting_.empty()) review_.setIn(kReviewInterval);
}

void Fairness::stopBatching() {
  for (auto& [key, member] : members_) {
    if (member.process->pace() == Pace::kBatched) member.process->setPace(Pace::kPrompt);
  }
}

void Fairness::review() {
  const auto now = Clock::now();
  for (auto next = running_.begin(); next != running_.end();) {
    Member& member = **next++;
    const bool sleeps = member.process->vitals().pulse.isAsleep() ||
                        (now - member.ranAt > kLongestTick && !isRunnable(member.process->pid()));
    if (!sleeps) continue;
    leaveLine(member);
    member.busyTicks = 0;
  }
  fillPlaces();
}

}  // namespace bulkhead

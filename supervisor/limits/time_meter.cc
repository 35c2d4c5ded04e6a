#include "supervisor/limits/time_meter.h"

#include <fmt/format.h>

#include <ranges>

#include "ipc/embedding/protocol.h"
#include "supervisor/base/suspension.h"
#include "supervisor/limits/context_memory.h"
#include "supervisor/process/process.h"
#include "supervisor/process/procfs.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** How late the supervisor may be in looking at a call again, before its host ceases to wait for that. */
constexpr auto kDeferralMargin = 500ms;

}  // namespace

TimeMeter::TimeMeter(LimitedContext& context, kj::Timer& timer, const Machine& machine, Source source)
    : context_(context),
      source_(std::move(source)),
      machine_(machine),
      cpuAlarm_(timer,
                [this] {
                  if (refresh()) checkCpu();
                }),
      wallAlarm_(timer, [this] {
        if (refresh()) checkWall(false);
      }) {}

// Stints

bool TimeMeter::refresh() {
  const auto present = context_.isRunning() ? source_() : std::nullopt;
  if (!present || !stint_ || present->number != stint_->number) return false;
  // A call's credits grow, and its start may move.
  stint_ = present;
  return true;
}

void TimeMeter::look() {
  const auto present = context_.isRunning() ? source_() : std::nullopt;
  if (present && (!stint_ || present->number != stint_->number)) begin(*present);
}

void TimeMeter::begin(const Stint& stint) {
  stint_ = stint;
  overrun_.reset();
  const auto cpu = stint.limits.time(Limit::kCpu);
  const auto wall = stint.limits.time(Limit::kWall);
  const Duration waitedBefore = atStart_.waitedForCores;
  atStart_ = atTurn_ = wall ? readAll() : readCpu();
  atStart_.waitedForCores = std::max(atStart_.waitedForCores, waitedBefore);
  noticedAt_ = Clock::now();
  waitedUnnoticed_ = std::min<Duration>(atStart_.waitedForCores - waitedBefore, noticedAt_ - stint.startedAt);
  turn_ = context_.process()->vitals().turns;
  // No more than earlier calls can have left, since the collector's time is the context's own word.
  const int64_t heldMiB = context_.memory().bytes() / static_cast<int64_t>(kMiB);
  const bool isCall = stint.kind != Stint::Kind::kScript;
  mostCollecting_ = isCall ? std::min<Duration>(4 * atStart_.cpu, (heldMiB + 1) * ipc::kCollectingForEachMiB) : 0ms;
  // A script's CPU time counts from the birth of its process.
  if (!isCall) atStart_.cpu = {};

  cpuAlarm_.cancel();
  wallAlarm_.cancel();
  if (cpu && stint.kind != Stint::Kind::kRest) cpuAlarm_.setIn(*cpu / machine_.processors);
  if (!wall) return;
  earliestTimeout_ = stint.startedAt + *wall;
  wallAlarm_.setIn(earliestTimeout_ - Clock::now());
  if (stint.deferTimeout) stint.deferTimeout(earliestTimeout_ + kDeferralMargin);
}

void TimeMeter::onCpuTick() {
  if (onTick && context_.isRunning()) onTick();
  if (!refresh()) return look();
  if (overrun_) return checkOverrun();
  if (stint_->kind == Stint::Kind::kRest) return checkCpu();
  if (stint_->limits.time(Limit::kBlock)) checkBlock();
  if (stint_->limits.time(Limit::kWall) && Clock::now() >= earliestTimeout_) checkWall(true);
}

// Readings

TimeMeter::Readings TimeMeter::readCpu() const {
  const Process& process = *context_.process();
  return {.cpu = context_.familyCpuTime(),
          .ownCpu = context_.cpuTime(),
          .collecting = process.vitals().collectingTime(process.cpuTime())};
}

TimeMeter::Readings TimeMeter::readAll() const {
  Readings readings = readCpu();
  readings.paused = context_.pausedTime();
  readings.held = suspension::total() + context_.heldUpTime();
  readings.waitedForCores = context_.familyWaitTime();
  readings.machineBusy = readBusyTime();
  return readings;
}

Duration TimeMeter::excusedCollecting(const Readings& from, const Readings& to) const {
  return std::clamp<Duration>(to.collecting - from.collecting, 0ms, mostCollecting_);
}

// Verdicts

void TimeMeter::checkCpu() {
  if (!stint_->limits.time(Limit::kCpu)) return;
  const Duration limit = *stint_->limits.time(Limit::kCpu);
  const Readings now = readCpu();
  const Duration left = limit - (now.cpu - atStart_.cpu - excusedCollecting(atStart_, now) -
                                 stint_->credits.time(Limit::kCpu).value_or(0ms));
  if (stint_->kind == Stint::Kind::kRest) {
    if (left <= 0ms) context_.stop(Reason::kViolation, "it went on running between calls");
  } else if (left > 0ms) {
    // The soonest that the rest can be used up, if workers were to start on every core.
    cpuAlarm_.setIn(std::max<Duration>(left / machine_.processors, 1ms));
  } else {
    stop(Reason::kCpu, Limit::kCpu, fmt::format("it used more than {} of CPU time", formatDuration(limit)));
  }
}

void TimeMeter::checkBlock() {
  const Process& process = *context_.process();
  const Readings now{.ownCpu = context_.cpuTime(), .collecting = process.vitals().collectingTime(process.cpuTime())};
  const uint64_t turn = process.vitals().turns;
  if (std::exchange(turn_, turn) != turn) atTurn_ = now;
  const Duration limit = *stint_->limits.time(Limit::kBlock);
  const Duration excused = excusedCollecting(atTurn_, now) + stint_->credits.time(Limit::kBlock).value_or(0ms);
  if (now.ownCpu - atTurn_.ownCpu - excused < limit) return;
  stop(Reason::kBlocked, Limit::kBlock,
       fmt::format("it ran for more than {} without returning to its event loop", formatDuration(limit)));
}

void TimeMeter::checkWall(bool isRunningNow) {
  if (!stint_->limits.time(Limit::kWall)) return;
  const auto checkedAt = Clock::now();
  const Readings now = readAll();
  const Duration limit = *stint_->limits.time(Limit::kWall);
  const Duration elapsed = checkedAt - stint_->startedAt - (now.paused - atStart_.paused);
  const Duration cpu = now.cpu - atStart_.cpu;
  const auto onAllCores = [this](Duration work) { return std::chrono::duration_cast<Duration>(work / machine_.cores); };

  // A wait for a core is excused only as far as others had the cores, so a tab gains nothing by crowding itself.
  const Duration othersHadCores = std::max<Duration>(onAllCores(now.machineBusy - atStart_.machineBusy - cpu), 0ms);
  Duration crowded = std::clamp<Duration>(now.waitedForCores - atStart_.waitedForCores, 0ms, othersHadCores);
  // Some of those earlier waits may be earlier calls', so they count only as far as the crowd is still there.
  const double crowding = Milliseconds(crowded) / std::max<Milliseconds>(checkedAt - noticedAt_, 1ms);
  const auto unnoticed =
      std::chrono::duration_cast<Duration>(std::max<Duration>(waitedUnnoticed_, 0ms) * std::min(crowding, 1.0));
  crowded += unnoticed;
  // Whatever held it up, its work would have taken this long on an empty machine.
  const Duration least = std::max(onAllCores(cpu), now.ownCpu - atStart_.ownCpu);
  const auto leftWith = [&](Duration waited) {
    return limit - std::min(elapsed, std::max(elapsed - (now.held - atStart_.held) - waited, least));
  };

  const Duration left = leftWith(crowded);
  const auto isWaitingNow = [this] {
    return std::ranges::any_of(
        context_.members() | std::views::take(kMembersLookedAt),
        [](const LimitedContext* member) { return member->isRunning() && isRunnable(member->process()->pid()); });
  };
  const bool isOver = left <= 0ms && (isRunningNow || leftWith(othersHadCores + unnoticed) <= 0ms || !isWaitingNow());
  if (isOver && (isRunningNow || !stint_->deferTimeout)) {
    return stop(Reason::kTimeout, Limit::kWall, fmt::format("it ran for more than {}", formatDuration(limit)));
  }
  if (isOver) return stint_->deferTimeout(checkedAt);
  // In a crowd its clock runs slowly, and its ticks bring us back here. The alarm is for when it sleeps.
  earliestTimeout_ = checkedAt + std::max(left, left > 0ms ? 8 * (Clock::now() - checkedAt) : 0ms);
  wallAlarm_.cancel();
  const auto wait = std::max<Duration>({left, crowded / 32, 1ms});
  wallAlarm_.setIn(wait);
  if (stint_->deferTimeout) stint_->deferTimeout(checkedAt + wait + kDeferralMargin);
}

void TimeMeter::stop(Reason reason, Limit limit, const std::string& what) {
  // It may have finished while the supervisor was not running.
  if (!context_.process()->isAlive()) return;
  if (!stint_->interrupt) return context_.stop(reason, context_.blame(limit, what));
  if (!overrun_)
    overrun_ = {.reason = reason, .limit = limit, .complaint = context_.blame(limit, what), .at = readCpu()};
  checkOverrun();
}

void TimeMeter::checkOverrun() {
  const Readings now = readCpu();
  const Readings& then = overrun_->at;
  const Duration used =
      std::max(now.ownCpu - then.ownCpu, std::chrono::duration_cast<Duration>((now.cpu - then.cpu) / machine_.cores)) -
      excusedCollecting(then, now);
  if (used <= ipc::kInterruptionGrace) return stint_->interrupt(overrun_->limit);
  context_.stop(overrun_->reason, overrun_->complaint);
}

}  // namespace bulkhead

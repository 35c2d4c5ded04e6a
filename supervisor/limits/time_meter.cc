#include "supervisor/limits/time_meter.h"

#include <fmt/format.h>

#include <ranges>

#include "supervisor/base/suspension.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Each is a file to read, and so many workers are a fair sample of their tab. */
constexpr size_t kMembersLookedAt = 64;
/** Several times what a full collection takes. */
constexpr auto kCollectingForEachMiB = 10ms;

}  // namespace

TimeMeter::TimeMeter(Supervisor& supervisor, Context& context, Source source)
    : context_(context),
      source_(std::move(source)),
      cores_(supervisor.cores),
      cpuAlarm_(supervisor.timer(),
                [this] {
                  if (refresh()) checkCpu();
                }),
      wallAlarm_(supervisor.timer(), [this] {
        if (refresh()) checkWall(false);
      }) {}

// Stints

bool TimeMeter::refresh() {
  const auto present = context_.isRunning() ? source_() : std::nullopt;
  if (!present || !stint_ || present->number != stint_->number) return false;
  // A host moves a call's limits by the time in which it kept the sandbox spinning.
  stint_ = present;
  return true;
}

void TimeMeter::look() {
  const auto present = context_.isRunning() ? source_() : std::nullopt;
  if (present && (!stint_ || present->number != stint_->number)) begin(*present);
}

void TimeMeter::begin(const Stint& stint) {
  stint_ = stint;
  noticedAt_ = Clock::now();
  const auto& [cpu, wall, block, memory] = stint.limits;
  atStart_ = atTurn_ = wall ? readAll() : readCpu();
  turn_ = context_.process()->vitals().turns;
  // No more than earlier calls can have left, since the collector's time is the context's own word.
  const int64_t heldMiB = context_.memory().bytes() / static_cast<int64_t>(kMiB);
  const bool isCall = context_.embedding() != nullptr;
  mostCollecting_ = isCall ? std::min<Duration>(4 * atStart_.cpu, (heldMiB + 1) * kCollectingForEachMiB) : 0ms;
  // A script's CPU time counts from the birth of its process.
  if (!isCall) atStart_.cpu = {};

  cpuAlarm_.cancel();
  wallAlarm_.cancel();
  if (cpu && !stint.isRest) cpuAlarm_.setIn(*cpu / cores_);
  if (!wall) return;
  earliestTimeout_ = stint.startedAt + *wall;
  wallAlarm_.setIn(earliestTimeout_ - noticedAt_);
}

void TimeMeter::onCpuTick() {
  if (!refresh()) return look();
  if (stint_->isRest) return checkCpu();
  if (stint_->limits.block) checkBlock();
  if (stint_->limits.wall && Clock::now() >= earliestTimeout_) checkWall(true);
}

bool TimeMeter::checkDeadline() {
  look();
  if (refresh() && stint_->limits.wall) checkWall(false);
  return context_.isStopping();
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
  const Tab& tab = context_.tab();
  readings.paused = tab.pauses.total();
  readings.held = suspension::total() + (tab.spec.isHosted ? tab.output.timeBlocked() : 0ms);
  for (const Context* member : context_.family() | std::views::take(kMembersLookedAt)) {
    readings.waitedForCores += member->waitTime();
  }
  readings.machineBusy = readBusyTime();
  return readings;
}

Duration TimeMeter::excusedCollecting(const Readings& from, const Readings& to) const {
  return std::clamp<Duration>(to.collecting - from.collecting, 0ms, mostCollecting_);
}

// Verdicts

void TimeMeter::checkCpu() {
  if (!stint_->limits.cpu) return;
  const Duration limit = *stint_->limits.cpu;
  const Readings now = readCpu();
  const Duration left = limit - (now.cpu - atStart_.cpu - excusedCollecting(atStart_, now));
  if (stint_->isRest) {
    if (left <= 0ms) context_.stop(Reason::kViolation, "it went on running between calls");
  } else if (left > 0ms) {
    // The soonest that the rest can be used up, if workers were to start on every core.
    cpuAlarm_.setIn(std::max<Duration>(left / cores_, 1ms));
  } else {
    stop(Reason::kCpu, fmt::format("it used more than {} of CPU time", formatDuration(limit)), "--cpu", "limits.cpuMs");
  }
}

void TimeMeter::checkBlock() {
  const Process& process = *context_.process();
  const Duration cpu = context_.cpuTime();
  const Readings now{.ownCpu = cpu, .collecting = process.vitals().collectingTime(cpu)};
  const uint64_t turn = process.vitals().turns;
  if (std::exchange(turn_, turn) != turn) atTurn_ = now;
  const Duration limit = *stint_->limits.block;
  if (now.ownCpu - atTurn_.ownCpu - excusedCollecting(atTurn_, now) < limit) return;
  stop(Reason::kBlocked,
       fmt::format("it ran for more than {} without returning to its event loop", formatDuration(limit)), "--max-block",
       "limits.blockMs");
}

void TimeMeter::checkWall(bool isRunningNow) {
  if (!stint_->limits.wall) return;
  const auto checkedAt = Clock::now();
  const Readings now = readAll();
  const Duration limit = *stint_->limits.wall;
  const Duration elapsed = checkedAt - stint_->startedAt - (now.paused - atStart_.paused);
  const Duration cpu = now.cpu - atStart_.cpu;

  // A wait for a core is excused only as far as others had the cores, so a tab gains nothing by crowding itself.
  const Duration othersHadCores = std::max<Duration>((now.machineBusy - atStart_.machineBusy - cpu) / cores_, 0ms);
  const Duration crowded = std::clamp<Duration>(now.waitedForCores - atStart_.waitedForCores, 0ms, othersHadCores);
  // Whatever held it up, its work would have taken this long on an empty machine.
  const Duration least = std::max(cpu / cores_, now.ownCpu - atStart_.ownCpu);
  const auto leftWith = [&](Duration waited) {
    return limit - std::min(elapsed, std::max(elapsed - (now.held - atStart_.held) - waited, least));
  };

  const Duration left = leftWith(crowded);
  const auto isWaitingNow = [this] {
    return std::ranges::any_of(context_.family() | std::views::take(kMembersLookedAt), [](const Context* member) {
      return member->isRunning() && isRunnable(member->process()->pid());
    });
  };
  if (left <= 0ms && (isRunningNow || leftWith(othersHadCores) <= 0ms || !isWaitingNow())) {
    return stop(Reason::kTimeout, fmt::format("it ran for more than {}", formatDuration(limit)), "--timeout",
                "limits.wallMs");
  }
  // In a crowd its clock runs slowly, and its ticks bring us back here. The alarm is for when it sleeps.
  earliestTimeout_ = checkedAt + std::max(left, left > 0ms ? 8 * (Clock::now() - checkedAt) : 0ms);
  wallAlarm_.cancel();
  wallAlarm_.setIn(std::max<Duration>({left, crowded / 32, 1ms}));
}

void TimeMeter::stop(Reason reason, const std::string& what, const char* option, const char* key) {
  // It may have finished while the supervisor was not running.
  if (!context_.process()->isAlive()) return;
  context_.stop(reason, fmt::format("{}; {} changes this limit", what, context_.nameOfLimit(option, key)));
}

}  // namespace bulkhead

// The second half of a context's life: from `Running` through `Stopping` and `Gone` to its outcome.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cstring>

#include "supervisor/tabs/connection.h"
#include "supervisor/tabs/shared_worker.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** How long a context that is being stopped may run to leave its stack, and wait for a core to do so. */
constexpr auto kStackGrace = 2ms;
constexpr auto kLongestStackWait = 24ms;

/** The engine does not say who has refused it memory. A context has the supervisor's limit on addresses. */
std::string explainOutOfMemory(const ContextMemory& memory) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return memory.complaint();
  return fmt::format("it ran out of the addresses that `ulimit -v` allows, or {}", memory.complaint());
}

Outcome outcomeOfExit(int waitStatus, const ipc::Vitals& vitals, const ContextMemory& memory) {
  const int signal = WIFSIGNALED(waitStatus) ? WTERMSIG(waitStatus) : 0;
  if (signal == SIGSYS) {
    return {.reason = Reason::kViolation, .exitCode = 3, .error = "it made a system call that the sandbox forbids"};
  }
  if (vitals.ending == ipc::Vitals::kOutOfMemory) {
    return {
        .reason = Reason::kMemory, .exitCode = 3, .error = explainOutOfMemory(memory), .stack = vitals.getLastWords()};
  }
  if (vitals.ending == ipc::Vitals::kExited) {
    const int code = vitals.exitCode;
    return {.reason = code == 0 ? Reason::kCompleted : Reason::kError,
            .exitCode = code,
            .error = vitals.getLastWords(),
            .failedToLoad = vitals.failedToLoad != 0};
  }
  return {.reason = Reason::kCrashed,
          .exitCode = 3,
          .error = signal != 0 ? fmt::format("its process died: {}", strsignal(signal))
                               : fmt::format("its process exited with status {}", WEXITSTATUS(waitStatus)),
          .stack = vitals.getLastWords()};
}

/** For what comes to light only after the script has ended by itself. */
void overrule(Outcome& outcome, Reason reason, std::string error) {
  if (outcome.reason > Reason::kError || outcome.reason == reason) return;
  outcome.reason = reason;
  outcome.exitCode = reason == Reason::kError ? 1 : 3;
  outcome.error = std::move(error);
}

}  // namespace

// To `Stopping`, by the supervisor's will

void Context::failToStart(std::string why) {
  settle({.reason = Reason::kError, .exitCode = 1, .error = std::move(why)});
  kill();
}

void Context::stop(Reason reason, std::string error, bool wantStack) {
  if (isStopping()) return;
  // Time is shared with workers, so the stack worth showing is that of whichever ran last.
  Context* witness = wantStack ? this : nullptr;
  if (reason == Reason::kCpu || reason == Reason::kTimeout) {
    witness = std::ranges::max(family(), {}, [](const Context* member) {
      return member->isRunning() ? member->lastTickAt_ : Clock::time_point::min();
    });
  }
  settle({.reason = reason, .exitCode = 3, .error = std::move(error)});
  if (witness == this && process_) {
    killAfterStack(*this);
  } else {
    kill();
  }
  stopWorkers(witness);
}

void Context::stopForMistake(std::string error) {
  if (isStopping()) return;
  settle({.reason = Reason::kError, .exitCode = 1, .error = std::move(error), .isUnspoken = true});
  kill();
  stopWorkers(nullptr);
}

void Context::stopWorkers(const Context* witness) {
  for (Context* member : family()) {
    if (member->isStopping()) continue;
    member->settle({.reason = Reason::kTerminated, .exitCode = 3});
    if (member == witness && member->process_) {
      member->killAfterStack(*this);
      continue;
    }
    // A thousand deaths at once would keep the supervisor from all else.
    tab_.supervisor().timeshare().chores().add([&supervisor = tab_.supervisor(), id = member->id_] {
      if (Context* worker = supervisor.find(id)) worker->kill();
      return false;
    });
  }
}

void Context::settle(Outcome outcome) {
  outcome.started = process_ != nullptr;
  outcome.wall = outcome.started ? Clock::now() - startedAt_ : 0ms;
  state_ = Stopping{.outcome = std::move(outcome)};
  tab_.onStopping(*this);
}

Outcome& Context::outcome() {
  auto* stopping = std::get_if<Stopping>(&state_);
  return stopping != nullptr ? stopping->outcome : std::get<Gone>(state_).outcome;
}

void Context::kill() {
  if (process_) return process_->kill();
  if (std::holds_alternative<Stopping>(state_)) becomeGone();
}

void Context::killAfterStack(Context& stackFor) {
  process_->ask(ipc::Vitals::kLeaveStack);
  auto& stopping = std::get<Stopping>(state_);
  stopping.stackFor = &stackFor;
  stopping.askedAt = Clock::now();
  stopping.cpuWhenAsked = process_->cpuTime();
  killSoon_.setIn(kStackGrace);
}

void Context::killUnlessStarved() {
  const auto& stopping = std::get<Stopping>(state_);
  // One that is running shows as such only at the kernel's next tick, which bounds what it gains by this.
  const bool starved =
      process_->cpuTime() == stopping.cpuWhenAsked && Clock::now() < stopping.askedAt + kLongestStackWait;
  if (starved) return killSoon_.setIn(kStackGrace);
  process_->kill();
}

// To `Gone`, once its process has hung up or died

void Context::onDisconnect(std::string_view fault) {
  if (!fault.empty()) stop(Reason::kViolation, std::string(fault));
  if (isRunning()) state_ = HungUp();
  // Later, since this is called from inside the connection.
  transition_ = mustSucceed(kj::evalLater([this] {
    if (!driver_.keepsProcess()) process_->kill();
    // The connection would take long to cancel all the calls that wait, so they are answered first.
    workload_.serve(
        [this] { tab_.supervisor().timeshare().chores().add([this] { return portTable_->releaseOne(); }); });
    return workload_.whenChoresDone().then([this] { return closeConnection(); });
  }));
}

kj::Promise<void> Context::closeConnection() {
  connection_.reset();
  portTable_.reset();
  tab_.supervisor().signals().onCpuTick.erase(process_->pid());
  if (driver_.keepsProcess() && !isStopping()) {
    settle({.reason = Reason::kCompleted});
    stackProbe_.reset();
    becomeGone();
    driver_.keep(std::move(process_));
    return kj::READY_NOW;
  }
  if (!isTab()) process_->keepWaitTime();
  return process_->reap(tab_.supervisor().events())
      .then([this](int waitStatus) {
        onReaped(waitStatus);
        return tab_.output().drain(*output_);
      })
      .then([this] { becomeGone(); });
}

void Context::onReaped(int waitStatus) {
  killSoon_.cancel();
  const ipc::Vitals& vitals = process_->vitals();
  if (!isStopping()) settle(outcomeOfExit(waitStatus, vitals, memory_));
  if (Context* stackFor = std::get<Stopping>(state_).stackFor;
      stackFor != nullptr && vitals.ending != ipc::Vitals::kExited) {
    stackFor->outcome().stack = vitals.getLastWords();
  }
  stopWorkers(nullptr);
}

void Context::becomeGone() {
  if (output_) tab_.output().remove(*output_);
  state_ = Gone{.outcome = std::move(outcome())};
  finishSoon_.setNow();
}

// To its outcome, once its workers have theirs

void Context::finishIfDone() {
  if (!workers_.empty()) return;
  transition_ = nullptr;
  portTable_.reset();
  if (!isTab()) return finish();
  const bool endedByItself = outcome().reason <= Reason::kError;
  auto freed = tab_.sharing().workers.empty()
                   ? freePorts()
                   : SharedWorker::leaveAll(tab_, endedByItself).then([this] { return freePorts(); });
  transition_ = mustSucceed(freed.then([this] { finish(); }));
}

kj::Promise<void> Context::freePorts() {
  workload_.serve(
      [this] { tab_.supervisor().timeshare().chores().add([this] { return tab_.switchboard().freeOne(); }); });
  return workload_.whenChoresDone();
}

void Context::finish() {
  tab_.supervisor().dismiss(id_);
  tab_.onEnded();
  Outcome& ending = outcome();
  if (isTab()) {
    // The last of the output may be read after the script has ended.
    if (tab_.output().wasCutShort()) overrule(ending, Reason::kOutput, tab_.outputComplaint());
    if (const auto& unheard = firstUnheardAccident()) overrule(ending, unheard->reason, unheard->error);
    for (const auto& shared : tab_.sharing().workers) {
      if (const auto& failure = shared->failure()) overrule(ending, failure->reason, failure->error);
    }
  }
  ending.isAccident = !isTab() && wasAccident();
  ending.cpu = familyCpuTime();
  ending.peakBytes = memory_.peakBytes();
  if (isTab() && !tab_.spec().origin->isShared) {
    // They have worked for this tab alone.
    for (const auto& shared : tab_.sharing().workers) {
      ending.cpu += shared->cpuTime();
      ending.peakBytes += shared->peakBytes();
    }
  }
  if (debugHooks_) std::exchange(debugHooks_, nullptr)->onEnd(ending);
  onEnd_(ending);
}

bool Context::wasAccident() {
  const Outcome& ending = outcome();
  if (ending.reason != Reason::kMemory) return ending.reason == Reason::kCrashed || ending.reason == Reason::kViolation;
  const MemoryLimit& ofTab = tab_.root().memory_.tightestLimit();
  for (const Context* worker = this; !worker->isTab(); worker = worker->owner_) {
    const MemoryLimit& limit = worker->memory_.tightestLimit();
    if (&limit != &ofTab && ending.error.ends_with(limit.complaint())) return false;
  }
  return true;
}

}  // namespace bulkhead

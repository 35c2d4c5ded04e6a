#include "supervisor/tabs/context.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

#include "supervisor/base/violation.h"
#include "supervisor/front/inspector/target.h"
#include "supervisor/front/trace/tracer.h"
#include "supervisor/services/imports/batch.h"
#include "supervisor/tabs/connection.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** The kernel checks CPU timers on its own tick, every 1 to 4 ms, so this is as often as it will tell us. */
constexpr auto kCpuTick = 3ms;
/** How long a context that is being stopped may run to leave its stack, and wait for a core to do so. */
constexpr auto kStackGrace = 2ms;
constexpr auto kLongestStackWait = 24ms;

bool isLimit(Reason reason) { return reason >= Reason::kCpu && reason <= Reason::kOutput; }

const auto kAbort = [](kj::Exception&& failure) { abortOnFailure(kj::mv(failure)); };

}  // namespace

Context::Context(Tab& tab, Context* owner, Script script, Limits limits, std::shared_ptr<const Permissions> permissions,
                 std::function<void(const Outcome&)> onEnd)
    : id_(++tab.supervisor.lastContextId),
      tab_(tab),
      owner_(owner),
      script_(std::move(script)),
      limits_(limits),
      permissions_(std::move(permissions)),
      onEnd_(std::move(onEnd)),
      memory_(*this, owner != nullptr ? &owner->memory_ : nullptr, limits.memory),
      portTable_(std::in_place, tab.switchboard, memory_.account()),
      workload_(tab.supervisor.timeshare, [this] { onSupervisorWorked(); }),
      timeMeter_(tab.supervisor, *this, [this] { return presentStint(); }),
      killSoon_(tab.supervisor.timer(), [this] { killUnlessStarved(); }),
      finishSoon_(tab.supervisor.timer(), [this] { finishIfDone(); }) {
  tab_.supervisor.contexts[id_] = this;
  tab_.contexts++;
  tab_.liveContexts++;
  if (owner != nullptr && permissions_ != owner->permissions_)
    permissionsCharge_ = Charge(memory_.account(), permissions_->bytes());
}

Context::~Context() = default;

Embedding* Context::embedding() const { return isTab() ? tab_.spec.embedding : nullptr; }

const char* Context::nameOfLimit(const char* option, const char* key) const {
  return isTab() && !tab_.spec.isHosted ? option : key;
}

// Starting

void Context::start(End* ownerEnd) {
  if (ownerEnd != nullptr) portTable_->borrow(Connection::kOwnerPort, *ownerEnd);
  if (tab_.spec.tracer != nullptr) track_ = std::make_unique<Track>(*tab_.spec.tracer, *this);
  if (tab_.spec.inspector != nullptr) target_ = std::make_unique<Target>(*tab_.spec.inspector, *this);
  Supervisor& supervisor = tab_.supervisor;
  kj::Promise<void> loaded = kj::READY_NOW;
  if (script_.code) {
    code_ = *std::exchange(script_.code, {});
  } else if (!script_.path.empty()) {
    // A worker's script is one that its owner may import.
    loaded = readSomeCode(tab_.disk, isTab() ? permissions_ : owner_->permissions_, {script_.path})
                 .then([this](std::vector<Code> files) { onLoaded(std::move(files.front())); });
  }
  starting_ = loaded
                  .then([this, &supervisor] {
                    return embedding() != nullptr ? embedding()->takeProcess() : supervisor.spares.take(&tab_);
                  })
                  .then([this](Forked forked) {
                    if (isStopping()) return;
                    if (!forked) return failToStart(forked.error());
                    run(std::move(*forked));
                  })
                  .eagerlyEvaluate(kAbort);
}

void Context::onLoaded(Code code) {
  code_ = std::move(code);
  memory_.setPendingBytes(code_ ? code_->source.size() : 0);
  if (!code_ || !permissions_->imports.script.empty()) return;
  auto withScript = std::make_shared<Permissions>(*permissions_);
  withScript->imports.script = code_->path;
  permissions_ = std::move(withScript);
}

void Context::run(std::unique_ptr<Process> process) {
  try {
    process->startCpuTicks(kCpuTick);
    connection_ = std::make_unique<Connection>(tab_.supervisor.events, process->socket(), *this);
  } catch (const std::system_error& error) {
    return failToStart(error.what());
  } catch (const kj::Exception& error) {
    return failToStart(error.getDescription().cStr());
  }
  process_ = std::move(process);
  startedAt_ = Clock::now();
  if (isTab()) process_->vitals().requests |= ipc::Vitals::kTellWhenIdle;
  memory_.attach(*process_);
  output_ = tab_.output.add(process_->vitals(), memory_.account(),
                            [this](const char* fault) { stop(Reason::kViolation, fault); });
  if (embedding() == nullptr) timeMeter_.look();
  tab_.supervisor.signals.onCpuTick[process_->pid()] = [this] { onCpuTick(); };
  tab_.auditSoon();
  if (tab_.spec.embedding != nullptr) tab_.spec.embedding->onRunning(*this);
}

void Context::failToStart(std::string why) {
  decide({.reason = Reason::kError, .exitCode = 1, .error = std::move(why)});
  kill(false);
}

// Running

void Context::spawn(ipc::PortId port, Script script, const Limits& limits,
                    std::shared_ptr<const Permissions> permissions) {
  require(!workers_.contains(port), "it gave two workers one id");
  End& workerEnd = portTable_->openWorkerChannel(port);
  if (isStopping()) return tab_.switchboard.close(workerEnd);
  const auto report = [&switchboard = tab_.switchboard, &workerEnd, label = script.label](const Outcome& outcome) {
    switchboard.close(workerEnd, {.outcome = outcome, .complaint = complaintAbout(label, outcome)});
  };
  if (std::string refusal = tab_.refusalOfWorker(); !refusal.empty()) {
    return report({.reason = Reason::kError, .exitCode = 1, .error = std::move(refusal), .started = false});
  }
  auto onEnd = [this, port, report](const Outcome& outcome) {
    report(outcome);
    auto ended = std::move(workers_.extract(port).mapped());
    endedWorkersCpu_ += outcome.cpu;
    endedWorkersWait_ += ended->waitTime();
    if (!unheardBelow_) unheardBelow_ = ended->unheardAccident_ ? ended->unheardAccident_ : ended->unheardBelow_;
    tab_.supervisor.destroyLater(std::move(ended));
    tab_.idleness.reconsider();
    if (gone_) finishSoon_.setNow();
  };
  auto& worker = workers_[port] =
      std::make_unique<Context>(tab_, this, std::move(script), limits, std::move(permissions), onEnd);
  worker->start(&workerEnd);
}

void Context::terminate(ipc::PortId port) {
  if (const auto found = workers_.find(port); found != workers_.end()) found->second->stop(Reason::kTerminated);
}

kj::Promise<void> Context::flushOutput(bool wait) {
  tab_.output.wake(*output_);
  return wait ? tab_.output.drain(*output_) : kj::READY_NOW;
}

void Context::onCpuTick() {
  if (!isRunning()) return;
  lastTickAt_ = Clock::now();
  const auto status = memory_.sample();
  if (status) tab_.fairness.onCpuTick(*process_, *status, isTab());
  tab_.auditSoon();
  // Owners share their time with their workers.
  for (Context* payer = this; payer != nullptr; payer = payer->owner_) payer->timeMeter_.onCpuTick();
}

void Context::onSupervisorWorked() {
  // A sandbox's call would go unnoticed if it did all its work here.
  if (tab_.spec.embedding == nullptr || supervisorTime() - supervisorTimeAtTick_ < kCpuTick) return;
  supervisorTimeAtTick_ = supervisorTime();
  tab_.root().timeMeter_.look();
}

std::optional<Stint> Context::presentStint() const {
  return embedding() != nullptr ? embedding()->presentCall() : Stint{.startedAt = startedAt_, .limits = limits_};
}

Duration Context::supervisorTime() const {
  return workload_.spent() + (isTab() ? tab_.disk.spent() + tab_.lookups.spent() : 0ms);
}

bool Context::isUnderWallLimit() const {
  for (const Context* payer = this; payer != nullptr; payer = payer->owner_) {
    if (payer->hasWallLimit()) return true;
  }
  return tab_.spec.embedding != nullptr;
}

Duration Context::waitTime() const {
  if (!process_) return isStopping() ? 0ms : Clock::now() - madeAt_;
  return (startedAt_ - madeAt_) + process_->waitTime() + endedWorkersWait_;
}

std::vector<Context*> Context::family() {
  std::vector<Context*> all{this};
  for (size_t i = 0; i < all.size(); i++) {
    for (const auto& [port, worker] : all[i]->workers_) all.push_back(worker.get());
  }
  return all;
}

bool Context::isPaused() const { return target_ && target_->isPaused(); }

Duration Context::cpuTime() const {
  if (target_) return target_->cpuTime();
  return process_ ? process_->cpuTime() : 0ms;
}

Duration Context::familyCpuTime() {
  Duration total{};
  for (const Context* member : family()) {
    total += member->endedWorkersCpu_ + member->cpuTime() + member->supervisorTime();
  }
  return total;
}

kj::Promise<StackProbe::Stack> Context::askForStack() {
  if (!isRunning()) return StackProbe::Stack();
  if (!stackProbe_) stackProbe_ = std::make_unique<StackProbe>(tab_.supervisor.timer(), *process_);
  return stackProbe_->ask();
}

bool Context::hasMailInFlight() const {
  return !connection_->agreesWith(process_->vitals()) || portTable_->hasUnreadFrames() || workload_.hasChores() ||
         tab_.switchboard.isDropping();
}

// Ending

void Context::stop(Reason reason, std::string error, bool wantStack) {
  if (isStopping()) return;
  const auto members = family();
  // Time is shared with workers, so the stack worth showing is that of whichever ran last.
  Context* witness = isLimit(reason) || wantStack ? this : nullptr;
  if (reason == Reason::kCpu || reason == Reason::kTimeout) {
    witness = std::ranges::max(members, {}, [](const Context* member) {
      return member->isRunning() ? member->lastTickAt_ : Clock::time_point::min();
    });
  }
  if (witness != nullptr) witness->stackFor_ = this;

  decide({.reason = reason, .exitCode = 3, .error = std::move(error)});
  kill(witness == this);
  for (Context* worker : members) {
    if (worker->isStopping()) continue;
    worker->decide({.reason = Reason::kTerminated, .exitCode = 3});
    if (worker == witness) {
      worker->kill(true);
    } else {
      // A thousand deaths at once would keep the supervisor from all else.
      tab_.supervisor.timeshare.chores().add([&contexts = tab_.supervisor.contexts, id = worker->id_] {
        if (const auto found = contexts.find(id); found != contexts.end()) found->second->kill(false);
        return false;
      });
    }
  }
}

void Context::decide(Outcome outcome) {
  outcome.started = process_ != nullptr;
  outcome.wall = outcome.started ? Clock::now() - startedAt_ : 0ms;
  outcome_ = std::move(outcome);
  tab_.liveContexts--;
  if (process_) tab_.fairness.forget(*process_);
  memory_.retire(tab_.leftovers);
}

void Context::kill(bool wantStack) {
  if (!process_) {
    gone_ = true;
    finishSoon_.setNow();
  } else if (wantStack) {
    process_->ask(ipc::Vitals::kLeaveStack);
    cpuWhenAsked_ = process_->cpuTime();
    askedAt_ = Clock::now();
    killSoon_.setIn(kStackGrace);
  } else {
    process_->kill();
  }
}

void Context::killUnlessStarved() {
  // One that is running shows as such only at the kernel's next tick, which bounds what it gains by this.
  const bool starved = process_->cpuTime() == cpuWhenAsked_ && Clock::now() < askedAt_ + kLongestStackWait;
  if (starved) return killSoon_.setIn(kStackGrace);
  process_->kill();
}

void Context::onDisconnect(std::string_view fault) {
  if (!fault.empty()) stop(Reason::kViolation, std::string(fault));
  // Called from inside the connection.
  ending_ = kj::evalLater([this] {
              if (embedding() == nullptr || !embedding()->isFreezing()) process_->kill();
              // The connection would take long to cancel all the calls that wait, so they are answered first.
              workload_.serve(
                  [this] { tab_.supervisor.timeshare.chores().add([this] { return portTable_->releaseOne(); }); });
              return workload_.whenChoresDone().then([this] { return onDrained(); });
            }).eagerlyEvaluate(kAbort);
}

kj::Promise<void> Context::onDrained() {
  connection_.reset();
  portTable_.reset();
  tab_.supervisor.signals.onCpuTick.erase(process_->pid());
  if (embedding() != nullptr && embedding()->isFreezing() && !isStopping()) {
    handOverProcess();
    return kj::READY_NOW;
  }
  // The kernel forgets this with the process.
  if (!isTab() && isUnderWallLimit()) endedWorkersWait_ += readWaitForCores(process_->pid());
  return process_->reap(tab_.supervisor.events)
      .then([this](int waitStatus) {
        onReaped(waitStatus);
        return tab_.output.drain(*output_);
      })
      .then([this] { onGone(); });
}

void Context::handOverProcess() {
  decide({.reason = Reason::kCompleted});
  stackProbe_.reset();
  onGone();
  embedding()->onFrozen(std::move(process_));
}

void Context::onGone() {
  tab_.output.remove(*output_);
  gone_ = true;
  finishSoon_.setNow();
}

void Context::onReaped(int waitStatus) {
  killSoon_.cancel();
  const ipc::Vitals& vitals = process_->vitals();
  if (stackFor_ != nullptr && vitals.ending != ipc::Vitals::kExited) {
    stackFor_->outcome_->stack = vitals.getLastWords();
  }
  if (!isStopping()) decide(outcomeOfExit(waitStatus));
  for (const auto& [port, worker] : workers_) worker->stop(Reason::kTerminated);
}

Outcome Context::outcomeOfExit(int waitStatus) const {
  const ipc::Vitals& vitals = process_->vitals();
  const int signal = WIFSIGNALED(waitStatus) ? WTERMSIG(waitStatus) : 0;
  if (signal == SIGSYS) {
    return {.reason = Reason::kViolation, .exitCode = 3, .error = "it made a system call that the sandbox forbids"};
  }
  if (vitals.ending == ipc::Vitals::kOutOfMemory) {
    return {.reason = Reason::kMemory, .exitCode = 3, .error = memory_.complaint(), .stack = vitals.getLastWords()};
  }
  if (vitals.ending == ipc::Vitals::kExited) {
    const int code = vitals.exitCode;
    return {
        .reason = code == 0 ? Reason::kCompleted : Reason::kError, .exitCode = code, .error = vitals.getLastWords()};
  }
  return {.reason = Reason::kCrashed,
          .exitCode = 3,
          .error = signal != 0 ? fmt::format("its process died: {}", strsignal(signal))
                               : fmt::format("its process exited with status {}", WEXITSTATUS(waitStatus)),
          .stack = vitals.getLastWords()};
}

void Context::finishIfDone() {
  if (!gone_ || !workers_.empty()) return;
  starting_ = nullptr;
  portTable_.reset();
  if (!isTab()) return finish();
  workload_.serve([this] { tab_.supervisor.timeshare.chores().add([this] { return tab_.switchboard.freeOne(); }); });
  if (!workload_.hasChores()) return finish();
  starting_ = workload_.whenChoresDone().then([this] { finish(); }).eagerlyEvaluate(kAbort);
}

bool Context::wasAccident() const {
  if (outcome_->reason == Reason::kCrashed || outcome_->reason == Reason::kViolation) return true;
  if (outcome_->reason != Reason::kMemory) return false;
  for (const Context* worker = this; !worker->isTab(); worker = worker->owner_) {
    if (worker->limits_.memory && outcome_->error == worker->memory_.tightestLimit().complaint() &&
        &worker->memory_.tightestLimit() != &tab_.root().memory_.tightestLimit()) {
      return false;
    }
  }
  return true;
}

void Context::finish() {
  tab_.supervisor.contexts.erase(id_);
  tab_.contexts--;
  // The last of the output may be read after the script has ended.
  if (isTab() && tab_.output.wasCutShort() && outcome_->reason <= Reason::kError) {
    outcome_->reason = Reason::kOutput;
    outcome_->exitCode = 3;
    outcome_->error = tab_.outputComplaint();
  }
  const auto& unheard = unheardAccident_ ? unheardAccident_ : unheardBelow_;
  if (isTab() && embedding() == nullptr && unheard && outcome_->reason <= Reason::kError) {
    outcome_->reason = unheard->reason;
    outcome_->exitCode = 3;
    outcome_->error = unheard->error;
  }
  outcome_->isAccident = !isTab() && wasAccident();
  outcome_->cpu = familyCpuTime();
  outcome_->peakBytes = memory_.peakBytes();
  if (track_) std::exchange(track_, nullptr)->end(*outcome_);
  target_.reset();
  onEnd_(*outcome_);
}

}  // namespace bulkhead

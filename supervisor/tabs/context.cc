#include "supervisor/tabs/context.h"

#include <ranges>

#include "supervisor/base/violation.h"
#include "supervisor/process/stack_size.h"
#include "supervisor/services/imports/batch.h"
#include "supervisor/services/sharing/locks.h"
#include "supervisor/tabs/connection.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

Driver& driverOf(const Tab& tab, const Context* owner) {
  static Driver forScripts;
  return owner == nullptr && tab.spec().driver != nullptr ? *tab.spec().driver : forScripts;
}

}  // namespace

Context::Context(Tab& tab, Context* owner, Script script, Limits limits, std::shared_ptr<const Permissions> permissions,
                 std::function<void(const Outcome&)> onEnd)
    : tab_(tab),
      owner_(owner),
      id_(tab.supervisor().enrol(*this)),
      driver_(driverOf(tab, owner)),
      script_(std::move(script)),
      limits_(limits),
      permissions_(std::move(permissions)),
      onEnd_(std::move(onEnd)),
      memory_(*this, tab.supervisor().timer(), tab.supervisor().ceiling(), owner != nullptr ? &owner->memory_ : nullptr,
              limits.amount(Limit::kMemory)),
      portTable_(std::in_place, tab.switchboard(), memory_.account()),
      workload_(tab.supervisor().timeshare(), [this] { onSupervisorWorked(); }),
      timeMeter_(*this, tab.supervisor().timer(), tab.supervisor().machine(),
                 [this] { return driver_.presentStint(*this); }),
      killSoon_(tab.supervisor().timer(), [this] { killUnlessStarved(); }),
      finishSoon_(tab.supervisor().timer(), [this] { finishIfDone(); }) {
  tab_.onMade();
  if (owner != nullptr && permissions_ != owner->permissions_) {
    permissionsCharge_ = Charge(memory_.account(), permissions_->bytes());
  }
}

Context::~Context() noexcept { tab_.supervisor().dismiss(id_); }

std::string Context::blame(Limit limit, std::string_view what) const {
  return blameLimit(limit, what, /*byOption=*/isTab() && !tab_.spec().isHosted);
}

// Starting

void Context::start(End* ownerEnd) {
  if (ownerEnd != nullptr) portTable_->borrow(wire::OWNER_PORT, *ownerEnd);
  if (tab_.spec().debug) debugHooks_ = tab_.spec().debug(*this);
  kj::Promise<void> loaded = kj::READY_NOW;
  if (script_.code) {
    code_ = *std::exchange(script_.code, {});
  } else if (!script_.path.empty()) {
    // A worker's script is one that its owner may import.
    loaded = readSomeCode(tab_.resources().disk, isTab() ? permissions_ : owner_->permissions_, {script_.path},
                          tab_.resources().mounts)
                 .then([this](std::vector<Code> files) { onLoaded(std::move(files.front())); });
  }
  transition_ = mustSucceed(loaded.then([this] { return driver_.takeProcess(*this); }).then([this](Forked forked) {
    if (isStopping()) return;
    if (!forked) return failToStart(forked.error());
    run(std::move(*forked));
  }));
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
    process->startCpuTicks();
    connection_ = std::make_unique<Connection>(*process, *this);
  } catch (const std::system_error& error) {
    return failToStart(error.what());
  } catch (const kj::Exception& error) {
    return failToStart(error.getDescription().cStr());
  }
  process_ = std::move(process);
  state_ = Running();
  startedAt_ = Clock::now();
  if (isTab()) process_->vitals().requests |= ipc::Vitals::kTellWhenIdle;
  memory_.attach(*process_, driver_.lineage(), stackBytesFor(limits_.amount(Limit::kStack)));
  output_ = tab_.output().add(process_->vitals(), memory_.account(),
                              [this](const char* fault) { stop(Reason::kViolation, fault); });
  timeMeter_.look();
  tab_.supervisor().signals().onCpuTick[process_->pid()] = [this] { onCpuTick(); };
  tab_.onRunning(*this);
  driver_.onRunning();
}

// Workers

void Context::spawn(ipc::PortId port, Script script, const Limits& limits,
                    std::shared_ptr<const Permissions> permissions) {
  require(!workers_.contains(port), "it gave two workers one id");
  End& workerEnd = portTable_->openWorkerChannel(port);
  if (isStopping()) return tab_.switchboard().close(workerEnd);
  const auto report = [&switchboard = tab_.switchboard(), &workerEnd, label = script.label](const Outcome& outcome) {
    switchboard.close(workerEnd, {.outcome = outcome, .complaint = complaintAbout(label, outcome)});
  };
  Limits own = limits;
  if (!own.amount(Limit::kStack)) own.set(Limit::kStack, limits_.amount(Limit::kStack));
  const std::string expected = expectedOfStack(own.amount(Limit::kStack));
  std::string refusal = expected.empty() ? tab_.refusalOfWorker() : "limits.stackMb must give " + expected;
  if (!refusal.empty()) {
    return report({.reason = Reason::kError, .exitCode = 1, .error = std::move(refusal), .started = false});
  }
  auto onEnd = [this, port, report](const Outcome& outcome) {
    report(outcome);
    onWorkerEnded(port, outcome);
  };
  auto& worker = workers_[port] =
      std::make_unique<Context>(tab_, this, std::move(script), own, std::move(permissions), onEnd);
  worker->start(&workerEnd);
}

void Context::terminate(ipc::PortId port) {
  if (const auto found = workers_.find(port); found != workers_.end()) found->second->stop(Reason::kTerminated, "");
}

void Context::onWorkerEnded(ipc::PortId port, const Outcome& outcome) {
  auto ended = std::move(workers_.extract(port).mapped());
  endedWorkers_.cpu += outcome.cpu;
  endedWorkers_.wait = std::max(endedWorkers_.wait, ended->waitTimeAsWorker());
  if (!endedWorkers_.unheardAccident) endedWorkers_.unheardAccident = ended->firstUnheardAccident();
  tab_.supervisor().destroyLater(std::move(ended));
  tab_.idleness().reconsider();
  if (std::holds_alternative<Gone>(state_)) finishSoon_.setNow();
}

const std::optional<Outcome>& Context::firstUnheardAccident() const {
  return unheardAccident_ ? unheardAccident_ : endedWorkers_.unheardAccident;
}

std::vector<Context*> Context::family() {
  std::vector<Context*> all{this};
  for (size_t i = 0; i < all.size(); i++) {
    for (const auto& [port, worker] : all[i]->workers_) all.push_back(worker.get());
  }
  return all;
}

size_t Context::contextsInTab() const { return tab_.liveContexts(); }

// Running

kj::Promise<void> Context::flushOutput(bool wait) {
  tab_.output().wake(*output_);
  return wait ? tab_.output().drain(*output_) : kj::READY_NOW;
}

kj::Promise<StackProbe::Stack> Context::askForStack() {
  if (!isRunning()) return StackProbe::Stack();
  if (!stackProbe_) stackProbe_ = std::make_unique<StackProbe>(tab_.supervisor().timer(), *process_);
  return stackProbe_->ask();
}

bool Context::hasMailInFlight() const {
  return !connection_->agreesWith(process_->vitals()) || portTable_->hasUnreadFrames() || workload_.hasChores() ||
         tab_.switchboard().isDropping() || (locks_ && locks_->manager().isBusy());
}

std::shared_ptr<LockClient> Context::joinLocks() {
  auto& manager = tab_.spec().origin->locks;
  if (!manager) manager = std::make_shared<LockManager>();
  return locks_ = std::make_shared<LockClient>(manager, id_, memory_.account(), process_->vitals().lockWords,
                                               tab_.supervisor().timeshare().chores());
}

bool Context::waitsForLock() const { return locks_ && locks_->isWaiting(); }

// Time

void Context::onCpuTick() {
  if (!isRunning()) return;
  lastTickAt_ = Clock::now();
  tab_.onCpuTick(*this);
  // Owners share their time with their workers.
  for (Context* payer = this; payer != nullptr; payer = payer->owner_) payer->timeMeter_.onCpuTick();
}

void Context::onSupervisorWorked() {
  // A sandbox's call would go unnoticed if the supervisor did all its work.
  const Duration spent = workload_.spent() + tab_.poolTime();
  if (spent - supervisorTimeAtTick_ < kCpuTick) return;
  supervisorTimeAtTick_ = spent;
  tab_.root().timeMeter_.look();
}

Duration Context::cpuTime() const {
  if (!process_) return 0ms;
  return debugHooks_ ? debugHooks_->withoutPauses(process_->cpuTime()) : process_->cpuTime();
}

Duration Context::supervisorTime() const { return workload_.spent() + (isTab() ? tab_.poolTime() : 0ms); }

Duration Context::familyCpuTime() {
  Duration total{};
  for (const Context* member : family()) {
    total += member->cpuTime() + member->supervisorTime() + member->endedWorkers_.cpu;
  }
  return total;
}

Duration Context::ownWaitTime() const {
  if (!process_) return isStopping() ? 0ms : Clock::now() - madeAt_;
  return (startedAt_ - madeAt_) + process_->waitTime();
}

Duration Context::waitTimeAsWorker() const { return waitBefore_ + std::max(ownWaitTime(), endedWorkers_.wait); }

Duration Context::familyWaitTime() {
  // Workers that live at the same time wait side by side, so only the one that was held up most counts.
  Duration longest = endedWorkers_.wait;
  for (const Context* worker : family() | std::views::take(kMembersLookedAt) | std::views::drop(1)) {
    longest = std::max(longest, worker->waitTimeAsWorker());
  }
  return ownWaitTime() + longest;
}

Duration Context::pausedTime() const { return tab_.pauses().total(); }

Duration Context::heldUpTime() const {
  return tab_.idleness().timeListening() + (tab_.spec().isHosted ? tab_.output().timeBlocked() : 0ms);
}

}  // namespace bulkhead

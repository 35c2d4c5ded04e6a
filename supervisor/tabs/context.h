#pragma once

#include <variant>

#include "supervisor/base/timeshare.h"
#include "supervisor/limits/context_memory.h"
#include "supervisor/limits/time_meter.h"
#include "supervisor/services/imports/code.h"
#include "supervisor/services/output/output.h"
#include "supervisor/services/ports/port_table.h"
#include "supervisor/tabs/debug_hooks.h"
#include "supervisor/tabs/driver.h"
#include "supervisor/tabs/stack_probe.h"

namespace bulkhead {

class Connection;
class LockClient;
class Tab;

struct Script {
  /** For messages to the user. */
  std::string label{};
  /** Empty for a worker whose source is its first message. */
  std::string path{};
  std::string url{};
  /** A worker's `name` option. */
  std::string name{};
  wire::Format format = wire::Format::DETECT;
  /** The code, if it is not to be read from `path`. */
  std::optional<CodeFile> code{};
};

/**
 * The life of one tab or worker: it gets a process, runs, is stopped or exits, and has an outcome.
 * context.cc has the first half of that, and context_ending.cc the second.
 */
class Context final : public LimitedContext {
 public:
  /** `onEnd` is called after its workers' own, once its process is gone and its output has been read. */
  Context(Tab& tab, Context* owner, Script script, Limits limits, std::shared_ptr<const Permissions> permissions,
          std::function<void(const Outcome&)> onEnd);
  ~Context() noexcept override;
  KJ_DISALLOW_COPY_AND_MOVE(Context);

  /** `ownerEnd` is a worker's end of the channel to its owner. */
  void start(End* ownerEnd);
  void stop(Reason reason, std::string error) override { stop(reason, std::move(error), isLimit(reason)); }
  void stop(Reason reason, std::string error, bool wantStack);
  /** Ends it as an uncaught error would, for a mistake that only the supervisor can see. */
  void stopForMistake(std::string error);

  // What its process asks for.

  Code takeCode() { return std::exchange(code_, {}); }
  void spawn(ipc::PortId port, Script script, const Limits& limits, std::shared_ptr<const Permissions> permissions);
  void terminate(ipc::PortId port);
  kj::Promise<void> flushOutput(bool wait);
  /** The first accident of a worker that its script has taken no notice of, if there is one. */
  void setUnheardAccident(std::optional<Outcome> outcome) { unheardAccident_ = std::move(outcome); }
  void setListensForBroadcasts(bool listens) { listensForBroadcasts_ = listens; }
  /** At its first use of locks. */
  std::shared_ptr<LockClient> joinLocks();
  void onDisconnect(std::string_view fault);

  // What it is and has.

  uint64_t id() const { return id_; }
  Tab& tab() const { return tab_; }
  /** Null for a tab. */
  Context* owner() const { return owner_; }
  bool isTab() const { return owner_ == nullptr; }
  const Script& script() const { return script_; }
  const Limits& limits() const { return limits_; }
  const std::shared_ptr<const Permissions>& permissions() const { return permissions_; }
  Driver& driver() const { return driver_; }
  /** Null without `--trace` and `--inspect`. */
  DebugHooks* debugHooks() const { return debugHooks_.get(); }
  Process* process() const override { return process_.get(); }
  /** Null before it has a process, and once all that it sent has been read. */
  const Connection* connection() const { return connection_.get(); }
  PortTable& portTable() { return *portTable_; }
  Workload& workload() { return workload_; }
  TimeMeter& timeMeter() { return timeMeter_; }
  ContextMemory& memory() override { return memory_; }
  const ContextMemory& memory() const override { return memory_; }
  /** It and all the workers below it. */
  std::vector<Context*> family();

  // How it is doing.

  bool isRunning() const override { return std::holds_alternative<Running>(state_); }
  bool isStopping() const override { return state_.index() > State(HungUp()).index(); }
  /** By a debugger. */
  bool isPaused() const { return debugHooks_ && debugHooks_->isPaused(); }
  bool listensForBroadcasts() const { return listensForBroadcasts_; }
  /** Null unless it has used locks. */
  const LockClient* locks() const { return locks_.get(); }
  bool waitsForLock() const;
  /** Also of its ended workers. */
  const std::optional<Outcome>& firstUnheardAccident() const;
  /** Whether a call of its own, an answer or a frame in a lane has yet to arrive. */
  bool hasMailInFlight() const;
  /** When it got its process. */
  Clock::time_point startedAt() const { return startedAt_; }
  Duration familyCpuTime() override;
  Duration familyWaitTime() override;
  /** Where its script is now. The promise may outlive the context. */
  kj::Promise<StackProbe::Stack> askForStack();

  std::string blame(Limit limit, std::string_view what) const override;

 private:
  // It only moves down this list, and may skip any state but the last.

  /** It has no process yet. */
  struct Starting {};
  struct Running {};
  /** Its process has closed the connection, and its exit status will tell why. */
  struct HungUp {};
  /** Its reason is settled. Its process has yet to die, or its last output to be read. */
  struct Stopping {
    Outcome outcome;
    /** Set while it is let run to leave its stack: whose outcome gets that, since a stop may be its owner's. */
    Context* stackFor = nullptr;
    Clock::time_point askedAt{};
    Duration cpuWhenAsked{};
  };
  /** Only its workers may be left. */
  struct Gone {
    Outcome outcome;
  };
  using State = std::variant<Starting, Running, HungUp, Stopping, Gone>;

  /** What its ended workers, and theirs, have added up to. */
  struct EndedWorkers {
    Duration cpu{};
    /** The longest sum of waits among workers of which each was made after the last had ended. */
    Duration wait{};
    std::optional<Outcome> unheardAccident;
  };

  std::vector<LimitedContext*> members() override { return {std::from_range, family()}; }
  size_t contextsInTab() const override;
  Duration cpuTime() const override;
  Duration ownWaitTime() const;
  /** How long it has held up its owner: after the workers that had ended before it, and beside its own. */
  Duration waitTimeAsWorker() const;
  Duration pausedTime() const override;
  Duration heldUpTime() const override;
  Duration supervisorTime() const;

  void onLoaded(Code code);
  void run(std::unique_ptr<Process> process);
  void onCpuTick();
  void onSupervisorWorked();
  void onWorkerEnded(ipc::PortId port, const Outcome& outcome);

  void failToStart(std::string why);
  /** `witness` is the one that is asked for its stack, if any. */
  void stopWorkers(const Context* witness);
  /** Enters `Stopping`. */
  void settle(Outcome outcome);
  Outcome& outcome();
  void kill();
  void killAfterStack(Context& stackFor);
  void killUnlessStarved();
  kj::Promise<void> closeConnection();
  void onReaped(int waitStatus);
  void becomeGone();
  void finishIfDone();
  kj::Promise<void> freePorts();
  void finish();
  bool wasAccident();

  Tab& tab_;
  Context* owner_;
  uint64_t id_;
  Driver& driver_;
  Script script_;
  Limits limits_;
  std::shared_ptr<const Permissions> permissions_;
  std::function<void(const Outcome&)> onEnd_;
  Code code_;
  State state_;

  std::unique_ptr<Process> process_;
  ContextMemory memory_;
  Charge permissionsCharge_;
  std::optional<PortTable> portTable_;
  std::shared_ptr<LockClient> locks_;
  std::optional<Output::Handle> output_;
  Workload workload_;
  TimeMeter timeMeter_;
  std::unordered_map<ipc::PortId, std::unique_ptr<Context>> workers_;
  std::unique_ptr<DebugHooks> debugHooks_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<StackProbe> stackProbe_;

  Clock::time_point madeAt_ = Clock::now();
  Clock::time_point startedAt_;
  Clock::time_point lastTickAt_;
  Duration supervisorTimeAtTick_{};
  EndedWorkers endedWorkers_;
  /** Its owner's `endedWorkers_.wait` when it was made. */
  Duration waitBefore_ = owner_ != nullptr ? owner_->endedWorkers_.wait : Duration();
  bool listensForBroadcasts_ = false;
  std::optional<Outcome> unheardAccident_;

  /** What leads to the next state. */
  kj::Maybe<kj::Promise<void>> transition_;
  Alarm killSoon_;
  Alarm finishSoon_;
};

}  // namespace bulkhead

#pragma once

#include "supervisor/base/timeshare.h"
#include "supervisor/front/monitor/condition.h"
#include "supervisor/limits/context_memory.h"
#include "supervisor/limits/time_meter.h"
#include "supervisor/services/imports/code.h"
#include "supervisor/services/output/output.h"
#include "supervisor/services/ports/port_table.h"

namespace bulkhead {

class Connection;
class Embedding;
class Tab;
class Target;
class Track;

struct Script {
  /** For messages to the user. */
  std::string label{};
  /** Empty for a worker whose source is its first message. */
  std::string path{};
  std::string url{};
  /** A worker's `name` option. */
  std::string name{};
  Format format = Format::kDetect;
  /** The code, if it is not to be read from `path`. */
  std::optional<CodeFile> code{};
};

/** The life of one tab or worker: it gets a process, runs, is stopped or exits, and has an outcome. */
class Context {
 public:
  /** `onEnd` is called after its workers' own, once its process is gone and its output has been read. */
  Context(Tab& tab, Context* owner, Script script, Limits limits, std::shared_ptr<const Permissions> permissions,
          std::function<void(const Outcome&)> onEnd);
  ~Context();
  KJ_DISALLOW_COPY_AND_MOVE(Context);

  /** `ownerEnd` is a worker's end of the channel to its owner. */
  void start(End* ownerEnd);

  /** Ends it and its workers within milliseconds. The first reason given is the one that counts. */
  void stop(Reason reason, std::string error = "", bool wantStack = false);

  // What its process asks for.
  Code takeCode() { return std::exchange(code_, {}); }
  void spawn(ipc::PortId port, Script script, const Limits& limits, std::shared_ptr<const Permissions> permissions);
  void terminate(ipc::PortId port);
  kj::Promise<void> flushOutput(bool wait);
  /** The first accident of a worker that its script has taken no notice of, if there is one. */
  void setUnheardAccident(std::optional<Outcome> outcome) { unheardAccident_ = std::move(outcome); }
  void setListensForBroadcasts(bool listens) { listensForBroadcasts_ = listens; }
  Workload& workload() { return workload_; }
  PortTable& portTable() { return *portTable_; }
  ContextMemory& memory() { return memory_; }
  const ContextMemory& memory() const { return memory_; }
  void onDisconnect(std::string_view fault);

  /** Counts from 1 in each supervisor, and is never used again. */
  uint64_t id() const { return id_; }
  /** Null for a worker, and for a tab that is no sandbox. */
  Embedding* embedding() const;
  Tab& tab() const { return tab_; }
  /** Null for a tab. */
  Context* owner() const { return owner_; }
  const Limits& limits() const { return limits_; }
  /** When it got its process. */
  Clock::time_point startedAt() const { return startedAt_; }
  const Script& script() const { return script_; }
  const std::shared_ptr<const Permissions>& permissions() const { return permissions_; }
  Process* process() const { return process_.get(); }
  /** Null unless it is traced. */
  Track* track() const { return track_.get(); }
  /** Null without `--inspect`. */
  Target* target() const { return target_.get(); }
  /** By a debugger. */
  bool isPaused() const;
  bool isTab() const { return owner_ == nullptr; }
  bool isRunning() const { return connection_ != nullptr && !isStopping(); }
  bool isStopping() const { return outcome_.has_value(); }
  /** The option if the command line has set its limits, and otherwise the key. */
  const char* nameOfLimit(const char* option, const char* key) const;
  TimeMeter& timeMeter() { return timeMeter_; }
  bool hasWallLimit() const { return limits_.wall.has_value(); }
  bool listensForBroadcasts() const { return listensForBroadcasts_; }

  /** It and all the workers below it. */
  std::vector<Context*> family();
  /** Without what it used while it was paused. */
  Duration cpuTime() const;
  /** Includes the workers that have ended, and the supervisor's work for them all. */
  Duration familyCpuTime();
  /** How long it has waited for a process or a core. Includes the workers that have ended. */
  Duration waitTime() const;

  /** Where its script is now. The promise may outlive the context. */
  kj::Promise<StackProbe::Stack> askForStack();

  /** Whether a call of its own, an answer or a frame in a lane has yet to arrive. */
  bool hasMailInFlight() const;

 private:
  void onLoaded(Code code);
  void run(std::unique_ptr<Process> process);
  void failToStart(std::string why);
  void onCpuTick();
  void onSupervisorWorked();
  std::optional<Stint> presentStint() const;
  Duration supervisorTime() const;
  bool isUnderWallLimit() const;
  void decide(Outcome outcome);
  void kill(bool wantStack);
  void killUnlessStarved();
  kj::Promise<void> onDrained();
  /** For a template that has hung up: its process goes on, but no longer as a context. */
  void handOverProcess();
  void onGone();
  void onReaped(int waitStatus);
  Outcome outcomeOfExit(int waitStatus) const;
  void finishIfDone();
  void finish();
  bool wasAccident() const;

  uint64_t id_;
  Tab& tab_;
  Context* owner_;
  Script script_;
  Limits limits_;
  std::shared_ptr<const Permissions> permissions_;
  std::function<void(const Outcome&)> onEnd_;
  Code code_;

  std::unique_ptr<Process> process_;
  ContextMemory memory_;
  Charge permissionsCharge_;
  std::optional<PortTable> portTable_;
  std::optional<Output::Handle> output_;
  Workload workload_;
  TimeMeter timeMeter_;
  std::unordered_map<ipc::PortId, std::unique_ptr<Context>> workers_;
  std::unique_ptr<Track> track_;
  std::unique_ptr<Target> target_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<StackProbe> stackProbe_;

  Clock::time_point madeAt_ = Clock::now();
  Clock::time_point startedAt_;
  Clock::time_point lastTickAt_;
  Clock::time_point askedAt_;
  Duration cpuWhenAsked_{};
  Duration endedWorkersCpu_{};
  Duration endedWorkersWait_{};
  Duration supervisorTimeAtTick_{};
  bool listensForBroadcasts_ = false;
  std::optional<Outcome> unheardAccident_;
  /** The same, of any of its workers that have ended. */
  std::optional<Outcome> unheardBelow_;
  std::optional<Outcome> outcome_;
  /** Where to put the stack that this context was asked to leave: a stop may be its owner's. */
  Context* stackFor_ = nullptr;
  /** Its process is gone, and its output has been read. */
  bool gone_ = false;
  kj::Maybe<kj::Promise<void>> starting_;
  kj::Maybe<kj::Promise<void>> ending_;
  Alarm killSoon_;
  Alarm finishSoon_;
};

}  // namespace bulkhead

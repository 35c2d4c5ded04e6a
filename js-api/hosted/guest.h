#pragma once

#include <functional>
#include <variant>

#include "ipc/context/supervisor.capnp.h"
#include "ipc/vocabulary.enums.h"
#include "js-api/hosted/host_call_room.h"
#include "js-api/hosted/host_line.h"
#include "js-api/hosted/interrupter.h"
#include "js-api/hosted/stopwatch.h"
#include "js-api/hosted/values.h"

namespace bulkhead::js {

/** Has hosted.bundle.ts make the context what its job's role says. Returns the `Handlers` of frames.ts, if any. */
Value joinHost(Realm& realm, wire::Job::Reader job);

/**
 * What a sandbox, or a program with a channel, knows of its host's calls: which are open, and when each is over. What
 * the frames mean is up to hosted.bundle.ts. guest_limits.cc has the part that times and interrupts calls.
 *
 * Code runs in the **scope** of a call (call_scope.h). That is the call's own id, but a call that reads a stream takes
 * over the scope in which the stream was given to the host, since the code that feeds it runs there.
 */
class Guest final : public Embedding {
 public:
  struct Failure {
    std::string name;
    std::string message;
    std::string stack{};
    /** The host call that threw it, or zero. */
    uint32_t cause = 0;
    HostValue thrown{};
  };

  /** The new links in a value. */
  struct Links {
    uint32_t first;
    uint32_t count;
  };

  /** What the event loop has not got to between calls. */
  struct Backlog {
    std::function<bool()> isDue;
    std::function<void()> run;
  };

  /** It is the realm's embedding from then on. */
  explicit Guest(Realm& realm);
  ~Guest() noexcept override = default;
  KJ_DISALLOW_COPY_AND_MOVE(Guest);

  // For the process.

  /** A template hangs up, while it still has its event loop, and then each of its forks connects. */
  void connect(ipc::Channel channel, wire::Job::Reader job);
  /** `isAtTimers` tells a live sandbox whether a timer or an immediate has begun the running task. */
  void awaitConfiguration(std::function<bool()> isAtTimers = {});
  void prepareToFreeze();
  void hangUp();
  /** If so, its loop turns for ever, and calls begin in it. */
  bool isLive() const { return isLive_; }

  /**
   * Blocks until the host calls, runs what has become due meanwhile, and runs the call's first task.
   * False, having run nothing, for `kFreeze`.
   */
  bool beginCall(const Backlog& backlog);
  bool hasBeenCalled() const { return hasBeenCalled_; }
  /** Between turns: sends the answers of calls that have nothing more to wait for. True if any call is still open. */
  bool answerCalls();
  /** For when nothing more can happen in a call that has no answer. A leftover's error is then the likely reason. */
  void failAsStalled();
  /** Fails the call that `beginCall` has begun. */
  void reject(Failure failure) { reject(lead_, std::move(failure), {}); }
  /** For `Vitals::kCheckCalls`, wherever the script is. True if it is to be called again within microseconds. */
  bool checkCalls();
  /** Plays a call through without the host. It does first-time work, and takes the page faults of a real one. */
  void rehearse();

  // For the event loop and the APIs.

  void print(ipc::Stream stream, std::string_view level, std::string_view text) override;
  void noteWorker(uint64_t port) override;
  void deliver() override;
  /** May spin for a moment first. */
  bool trySleep() override;
  void recover() override;

  // For the script. Those that take a value run its getters, and may throw.

  /** False if the call wants no value any more. */
  bool resolve(uint32_t id, Value value, std::optional<Links> links);
  /** The first failure counts, also if the call has been resolved. */
  void reject(uint32_t id, Failure failure, Value thrown);
  /** An uncaught error that is no open call's own. */
  void noteLeftoverError(Failure failure, Value thrown);
  /** Counts what the call has to wait for once it has its value. */
  void hold(uint32_t id, int count, bool isForCellsOnly);
  uint32_t maxValueBytes();
  /** The open call that the running code works for, or zero. */
  uint32_t openCall();
  Interrupter::Standing standingOf(uint32_t scope) const { return interrupter_.standingOf(scope); }
  void noteStream(uint32_t link, bool isOpen);

  HostCallRoom::Verdict roomFor(uint32_t scope);
  void ask(ipc::Frame call, uint32_t scope, Value value, std::optional<Links> links);
  /** Blocks for the next answer to a host call, or with zero to any, and returns it as the arguments of `receive`. */
  Value awaitAnswer(uint32_t id);
  void setAwaitsHost(bool awaits) { hostCalls_.set(awaitsHost_ = awaits); }
  void release(Bytes links, uint32_t hostCall) {
    line_.send({.kind = ipc::Frame::kRelease, .id = hostCall, .value = links});
  }

 private:
  using Arguments = std::array<Value, 7>;

  /** In the order of `Handlers` in frames.ts. */
  enum class Handler : uint8_t { kReceive, kDiscard, kCancel, kUnwind, kNoteWorker, kPrepareToFreeze, kCount };

  struct Success {
    HostValue value;
    std::optional<Links> links;
  };
  struct Interruption {
    /** `kCompleted` if it was asked for. */
    ipc::Reason reason;
    std::string stack{};
    bool wasLeftover = false;
  };

  struct OpenCall {
    uint32_t id;
    uint32_t scope;
    uint32_t maxValueBytes;
    uint32_t longestLog;
    bool isCell;
    bool isForStream;
    /** Whether its value waits for `holds` and for its I/O. */
    bool waits;
    int holds = 0;
    std::variant<std::monostate, Success, Failure, Interruption> answer{};
    /** Zero for none. */
    Duration cpuLimit{};
    Duration blockLimit{};
    Duration spent{};
    /** To code of calls that are over. It never makes this one fail. */
    Duration lent{};
    std::vector<uint64_t> workers{};

    bool hasFailed() const {
      return std::holds_alternative<Failure>(answer) || std::holds_alternative<Interruption>(answer);
    }
  };

  /** What the time is being used for, if that is the runtime's own work. */
  static constexpr uint32_t kNobody = UINT32_MAX;

  OpenCall& open(const ipc::Frame& frame);
  OpenCall* withId(uint32_t id);
  OpenCall* inScope(uint32_t scope);
  uint32_t callOf(uint32_t scope);
  uint32_t shareOf(uint32_t scope) { return isLive_ ? callOf(scope) : answeredCalls_; }
  void setAnswer(OpenCall& call, decltype(OpenCall::answer) answer);
  bool mustWait(const OpenCall& call) const;
  void sendAnswers();
  void sendAnswer(uint32_t id);
  void catchUp(const Backlog& backlog);
  HostValue writeThrown(Value thrown);
  /** True if it has been answered. */
  bool runNested(const ipc::Frame& frame);

  Arguments toArguments(const ipc::Frame& frame);
  void receive(const ipc::Frame& frame);
  void call(Handler handler, std::span<Value> arguments);
  void runTask(Handler handler, std::span<Value> arguments, uint32_t scope);

  // guest_limits.cc
  void startTiming(const ipc::Frame& configuration);
  void hearOfScopes();
  void switchTo(uint32_t scope);
  void sample(uint32_t scope);
  void charge(uint32_t scope, Duration time);
  bool borrow(Duration time);
  void chargeBackground(Duration time);
  void interrupt(uint32_t id);
  void interrupt(OpenCall& call, ipc::Reason reason);
  void stopScope(uint32_t scope);
  bool chase(uint32_t scope, Interrupter::Place place);
  void recoverAbove(uint32_t outerScope);
  /** Also before a call's own answer: the host reports one that it has given up as interrupted, so it must be. */
  void takeInterruptions();
  void cancelStopped();

  Realm& realm_;
  HostLine line_;
  HostCallRoom room_;
  Interrupter interrupter_{realm_};
  std::array<v8::Global<v8::Function>, std::to_underlying(Handler::kCount)> handlers_;
  Io::Hold hostCalls_{realm_.io};
  Io::Hold life_{realm_.io};

  bool isLive_ = false;
  /** It has a script of its own, whose output and limits are the supervisor's business. */
  bool isProgram_ = false;
  bool hasBeenCalled_ = false;
  bool hasWorkers_ = false;
  bool expectsCells_ = false;
  bool awaitsHost_ = false;
  /** A frame has come since the loop last slept, so another is likely. */
  bool hasReceived_ = false;
  unsigned rehearsals_ = 0;
  /** For code of no open call: the sandbox's own limit if it is live, and otherwise that of the latest call. */
  uint32_t maxValueBytes_ = 0;
  uint32_t longestLog_ = 0;

  std::unordered_map<uint32_t, OpenCall> calls_;
  /** Those of them that have an answer. */
  std::vector<uint32_t> answered_;
  /** From a scope to the calls that have taken it over. */
  std::unordered_multimap<uint32_t, uint32_t> heirs_;
  /** Unless it is live: the call that code of no scope works for, from its first task on. */
  uint32_t lead_ = 0;
  uint32_t lastBegun_ = 0;
  /** Apart from those for streams. It wraps. */
  uint32_t answeredCalls_ = 0;
  /** The latest during the running call. */
  std::optional<Failure> leftoverError_;
  /** The scopes of the streams that the host has, by link, and how many each scope has. */
  std::unordered_map<uint32_t, uint32_t> streams_;
  std::unordered_map<uint32_t, uint32_t> streamsOfScope_;

  /** Only in a live sandbox. */
  std::optional<Stopwatch> stopwatch_;
  uint32_t payer_ = kNobody;
  std::function<bool()> isAtTimers_;
  bool paysForTimer_ = false;
  uint64_t sampledTurn_ = 0;
  uint64_t blockedTurn_ = 0;
  Duration blocked_{};
  struct {
    Duration eachSecond{};
    Duration blockLimit{};
    Duration left{};
    Clock::time_point at;
    /** The host has been told that it is past a limit. */
    bool isOver = false;
  } background_;
  /** Scopes whose timers and host calls have yet to be cancelled. */
  std::vector<uint32_t> toCancel_;
  std::vector<uint64_t> workersToEnd_;
};

}  // namespace bulkhead::js

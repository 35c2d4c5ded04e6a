#pragma once

#include <list>
#include <unordered_map>

#include "clients/cpp/core/call_clock.h"
#include "clients/cpp/core/hosted.h"
#include "clients/cpp/core/links.h"
#include "clients/cpp/core/outbox.h"
#include "clients/cpp/core/transcript.h"

namespace bulkhead::core {

/**
 * The calls into one sandbox: those that wait, and those that are **open**. In a live sandbox they overlap. Any other
 * has one **lead** call open at most, and besides that only calls for its streams. All is done under the sandbox's
 * lock.
 *
 * calls.cc starts and ends them, calls_frames.cc reads the channel and trusts nothing in it, and calls_limits.cc times
 * and interrupts them.
 */
class Calls {
 public:
  /** The id of a template's own calls. What they leave behind in its copies is thus no other call's. */
  static constexpr uint32_t kSetUp = 1;

  struct Answer {
    Result<Bytes> value;
    std::optional<LinkRange> links{};
    /** A value lies in the channel's inbox. */
    ipc::Channel::Pin pin{};
  };

  struct Settled;
  /** Where a call's end is left for the thread that blocks on it. */
  using Waiter = std::optional<Settled>;

  /** It must be destroyed with the lock free. */
  struct Job {
    HeldFrame frame;
    Bounds bounds;
    Completion<Incoming> done{};
    std::stop_token stop{};
    StopWatch watch{};
    Waiter* waiter = nullptr;
    bool isBlocking = false;
    uint32_t tag = 0;
    std::optional<std::vector<Loan>> loans{};
    /** What it calls, which must not be released before that. */
    std::shared_ptr<Callable> link{};
    /** For `Reply::signal`, once that has been asked for. */
    std::stop_source signal{std::nostopstate};
    Gauge::Entry count{};
  };

  struct Settled {
    Job job;
    Answer answer;
  };

  explicit Calls(HostedSandbox& sandbox) : sandbox_(sandbox) {}

  // Starting and ending.

  /** Gives it an id, and starts, queues or refuses it. */
  void submit(Job job, std::optional<CallFailure> refusal);
  void enqueue(Job job);
  void setQueuedBlocking(bool isBlocking);
  void withdraw(const std::function<bool(const Job&)>& matches, const CallFailure& why);
  /** Calls its `done`. The lock must be free. */
  void tell(Settled settled);

  bool isBusy() const { return !open_.empty() || !queue_.empty(); }
  bool isQuiet() const { return !isBusy() && rejected_.empty() && !transcript_.hasWorkerLine(); }
  size_t openCount() const { return open_.size(); }
  /** Null if there is none. */
  const Job* lead() const { return lead_ == 0 ? nullptr : &open_.at(lead_).job; }
  bool awaitsFrames() const;

  // Each step is false if it has nothing to do.

  /** Tells of a call that will not run or has its answer, or passes on a line of a worker's. */
  bool stepAside(Lock& lock);
  bool stepChannel(Lock& lock);
  /** Starts the next call, or fails it if the sandbox has ended. */
  bool stepQueue(Lock& lock);

  // For host calls. `id` is the call that the sandbox has named, which counts only if it is live.

  Caller callerOf(uint32_t id) const;
  const Bounds& boundsOf(uint32_t id) const;
  /** Null if no call is timed for it. */
  CallClock* clockOf(uint32_t id);
  /** Nothing if that call is over. */
  std::optional<std::stop_token> signalOf(uint32_t id);
  /** The most that the sandbox may now put in a value. */
  size_t largestValue() const { return largestValue_; }

  // Limits.

  /** When to `checkDeadlines` at the latest. */
  Clock::time_point nextLook() const { return nextLook_; }
  void checkDeadlines(Clock::time_point now);
  /** Acts if that call was past its deadline at its clock's last look. */
  void checkDeadlineOf(uint32_t id);
  bool awaitsSupervisor() const { return asksSupervisor_ && !open_.empty(); }
  /** Withdraws, interrupts or stops each that matches. */
  void cancel(const std::function<bool(const Job&)>& matches, const std::string& message);

  // Events.

  void onWorkerOutput(const Event::Output& output);
  void onUsage(uint64_t number);
  void onStopping();
  void onEnded();

 private:
  struct Interruption {
    Reason reason;
    std::string message;
    Grace grace;
  };

  struct Open {
    Job job;
    uint32_t id;
    bool isInterruptible;
    CallClock clock{};
    /** Only in a live sandbox. */
    Transcript transcript{};
    /** Set once the sandbox has been asked for that. */
    std::optional<Interruption> interruption{};
    bool wasInterrupted = false;
    /** It is held back until the supervisor's answer of this number. */
    std::optional<Answer> answer{};
    uint64_t needsUsage = 0;
  };

  // calls.cc
  std::optional<CallFailure> refusalOf(const Job& job) const;
  void refuse(Job job, CallFailure why);
  bool mayStart(const Job& job) const;
  Job takeQueued();
  void start(Job job);
  void finish(Lock& lock, Open& call, Answer answer);
  void settle(Lock& lock, Settled settled);
  Open* find(uint32_t id);
  const Open* ownerOf(uint32_t id) const;
  Transcript& transcriptOf(Open& call);

  // calls_frames.cc
  bool readFrame(Lock& lock);
  void onFrame(Lock& lock, const ipc::Frame& frame);
  void onLog(Lock& lock, const ipc::Frame& frame);
  void renewBackgroundOutput();
  void onAnswer(Lock& lock, const ipc::Frame& frame);
  std::optional<Answer> answerIn(const ipc::Frame& frame, Open& call);
  void onCaughtUp();
  void blameLeftovers(CallFailure& failure) const;

  // calls_limits.cc
  void startTiming(Open& call, Clock::time_point now);
  void checkDeadline(Open& call);
  /** Interrupts the call if it can be, and otherwise stops the sandbox. */
  void end(Open& call, Reason reason, std::string message);
  void endForOutput(Open* call);
  void askToInterrupt(const Open& call);
  std::optional<CallFailure> whyInterrupted(const ipc::Frame& frame, const Open& call) const;
  void onBackgroundOverrun(const ipc::Frame& frame);

  HostedSandbox& sandbox_;
  uint32_t lastId_ = kSetUp;
  std::list<Job> queue_;
  size_t queuedBytes_ = 0;
  /** Those that will not run, until their callers have been told. */
  std::list<Settled> rejected_;

  std::unordered_map<uint32_t, Open> open_;
  /** Those of them that have an answer, in the order of their `needsUsage`. */
  std::list<uint32_t> answered_;
  /** Unless it is live: the lead call or zero, and the one that is on the call board or null. */
  uint32_t lead_ = 0;
  Open* timed_ = nullptr;
  size_t largestValue_ = 0;
  size_t longestLog_ = 0;
  bool areWorkersResting_ = false;
  bool hasCaughtUp_ = false;
  /** The latest during this call. */
  std::string leftoverError_;
  /** In a live sandbox, it has only what belongs to no open call, and begins anew each second. */
  Transcript transcript_;
  Clock::time_point transcriptEndsAt_;

  Clock::time_point nextLook_ = kNever;
  bool asksSupervisor_ = false;
};

}  // namespace bulkhead::core

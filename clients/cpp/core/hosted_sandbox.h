#pragma once

#include <list>
#include <unordered_map>

#include "clients/cpp/core/hosted.h"
#include "clients/cpp/core/outbox.h"
#include "clients/cpp/core/transcript.h"

namespace bulkhead::core {

/**
 * A sandbox, and a template until it is frozen. hosted_sandbox.cc has its life, calls.cc the calls into it, and
 * host_calls.cc those out of it. Nothing that it reads from the channel is trusted.
 */
class HostedSandbox : public Hosted, public Sandbox {
 public:
  /** Throws std::invalid_argument. */
  HostedSandbox(std::shared_ptr<Hub> hub, SandboxOptions options);

  /** `launch` is run with no lock held, and must lead to `spawnFrom`, `refuse` or the like. */
  void open(Done<void> done, const Blocking* blocking, const std::function<void()>& launch);
  void spawnFrom(uint32_t templateId);
  void refuse(Failure why);

  void call(const Call& call, Done<Bytes> done, const Blocking* blocking) override;
  size_t maxValueBytes(const Limits& limits) const override;
  Failure unreadable(std::string_view why) override;
  void usage(Done<Usage> done, const Blocking* blocking) override;
  void close(Done<Outcome> done, const Blocking* blocking) override;
  bool isClosed() const override;

 protected:
  /** Queues one of the calls that it takes to open. If one fails, so does the opening. */
  void prepare(const ipc::Frame& frame);
  bool isOpening() const { return static_cast<bool>(opened_); }
  /** It has opened, or failed to. */
  virtual void onOpeningOver() {}
  virtual std::string noun() const { return "sandbox"; }
  /** What to tell those who come too late, if they do. */
  std::optional<Failure> whyClosed() const;

  const Spec spec_;

 private:
  friend class Reply;

  struct Job {
    HeldFrame frame;
    Bounds bounds;
    Completion<Bytes> done{};
    std::stop_token stop{};
    StopWatch watch{};
    bool isBlocking = false;
  };

  struct UsageWaiter {
    /** Which of the supervisor's answers it needs. */
    uint64_t number;
    Completion<Usage> done;
  };

  struct HostCall {
    /** Its id, under a count that tells it from others that have had the id. */
    uint64_t ticket;
    /** What was called, for messages. */
    const std::string* label;
    /** The script has a promise of it, and does not wait. */
    bool isPromised;
    size_t bytes;
  };

  struct Function {
    size_t index;
    std::string label;
  };

  /** The host's exceptions that the script may yet fail with, by the ids of their host calls. */
  using Causes = std::list<std::pair<uint32_t, Cause>>;

  // hosted_sandbox.cc
  void onEvent(Event& event) override;
  bool step(Lock& lock) override;
  bool isQuiet() const override;
  void onStopRequested() override;
  void onInterrupted() override;
  void beforeCallback() override { outbox_.own(); }
  bool isAwaitingPlace() const { return isOpening() && !channel_ && !isFrozen_ && !stop_ && !ending_; }
  void giveUpOpening(std::string message);
  void onOpened(std::span<kj::AutoCloseFd> descriptors);
  void onEnded();
  bool stepWithNoCall(Lock& lock);
  void finishOpening(Lock& lock);
  void release(Lock& lock);
  void tidy(Lock& lock);
  void stop(Reason reason, std::string message);
  void stopForOutput();
  void violate(std::string_view what);
  uint64_t askForUsage(bool rest);
  bool hasUsage(uint64_t number) const { return ending_ || usagesAnswered_ >= number; }
  Outcome outcome() const;

  // calls.cc
  bool isListening() const override { return running_ && channel_ && !answer_ && !stop_ && !ending_; }
  Clock::time_point deadline() const override { return isListening() || isAwaitingPlace() ? deadline_ : kNever; }
  void onDeadline() override;
  void submit(Job job);
  std::optional<Failure> refusalOf(const Job& job) const;
  void withdraw(const std::function<bool(const Job&)>& matches, const Failure& why);
  Job takeQueued();
  void start(Job job);
  void send(HeldFrame frame);
  void startClock(Clock::time_point now);
  void leaveBoard();
  bool stepCall(Lock& lock);
  bool readFrame(Lock& lock);
  void onFrame(Lock& lock, const ipc::Frame& frame);
  void onAnswer(const ipc::Frame& frame);
  void log(Lock& lock, std::string_view level, std::string_view text);
  void finishCall(Lock& lock, Result<Bytes> result);
  void settle(Lock& lock, Job job, Result<Bytes> result);

  // host_calls.cc
  double mostHostCalls() const;
  void onHostCall(Lock& lock, const ipc::Frame& frame);
  void dispatch(Lock& lock, const ipc::Frame& frame, uint64_t ticket);
  HostCall* findHostCall(uint64_t ticket);
  void defer(uint64_t ticket);
  void answer(uint64_t ticket, ipc::Frame frame);
  void answerWithValue(uint64_t ticket, Bytes clone);
  void answerWithError(uint64_t ticket, std::string_view name, std::optional<std::string_view> message, Cause cause);

  // What the host supplies.
  std::shared_ptr<Host> host_;
  std::map<std::string, Function, std::less<>> functions_;
  std::map<std::string, std::string, std::less<>> modules_;
  const bool hasLoadModule_;
  const bool hasFetch_;
  const bool hasLog_;
  const std::vector<uint8_t> configuration_;

  // Its life.
  Completion<void> opened_;
  std::stop_token openingStop_;
  StopWatch openingWatch_;
  std::optional<Failure> openingFailure_;
  bool isFrozen_ = false;
  /** Why the supervisor has been told to stop it. */
  std::optional<Failure> stop_;
  /** It has passed a limit or broken a rule, and the rest of its channel is not read. */
  bool isAtFault_ = false;
  std::list<Completion<Outcome>> closers_;

  Usage usage_;
  uint64_t usagesAsked_ = 0;
  uint64_t usagesAnswered_ = 0;
  std::list<UsageWaiter> usageWaiters_;

  // Calls.
  std::list<Job> queue_;
  size_t queuedBytes_ = 0;
  bool hasCancellations_ = false;
  /** Those that will not run, until their callers have been told. */
  std::list<std::pair<Job, Failure>> rejected_;
  bool hasBlockingJob_ = false;
  bool areWorkersResting_ = false;
  Outbox outbox_;

  // The running call.
  std::optional<Job> running_;
  Clock::time_point deadline_ = kNever;
  bool hasRestartedClock_ = false;
  Transcript transcript_;
  /** It is held back until the supervisor's answer of this number. A value lies in the channel's inbox. */
  std::optional<Result<Bytes>> answer_;
  uint64_t answerNeedsUsage_ = 0;
  std::unordered_map<uint32_t, HostCall> hostCalls_;
  /** Of their arguments, which the host holds meanwhile. */
  size_t hostCallBytes_ = 0;
  uint32_t hostCallCount_ = 0;
  Causes causes_;
};

}  // namespace bulkhead::core

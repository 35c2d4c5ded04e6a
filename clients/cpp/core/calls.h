#pragma once

#include <list>

#include "clients/cpp/core/call_clock.h"
#include "clients/cpp/core/hosted.h"
#include "clients/cpp/core/outbox.h"
#include "clients/cpp/core/transcript.h"

namespace bulkhead::core {

class HostedSandbox;

/** Near enough to V8's longest string, and well within what a frame can say. */
constexpr size_t kLongestText = 512 * kMiB;

/**
 * The calls into one sandbox: those that wait, and the one that runs. It reads the channel for that one, and trusts
 * nothing in it. All is done under the sandbox's lock.
 */
class Calls {
 public:
  /** The id of a template's own calls. What they leave behind in its copies is thus no other call's. */
  static constexpr uint32_t kSetUp = 1;

  struct Job {
    HeldFrame frame;
    Bounds bounds;
    Completion<Bytes> done{};
    std::stop_token stop{};
    StopWatch watch{};
    bool isBlocking = false;
  };

  explicit Calls(HostedSandbox& sandbox) : sandbox_(sandbox) {}

  // The queue.

  /** Gives it an id, and starts, queues or refuses it. */
  void submit(Job job);
  void enqueue(Job job);
  void setQueuedBlocking(bool isBlocking);
  void withdraw(const std::function<bool(const Job&)>& matches, const CallFailure& why);
  void noteCancellation() { hasCancellations_ = true; }
  bool isBusy() const { return running_ || !queue_.empty(); }
  bool isQuiet() const { return !isBusy() && rejected_.empty() && !transcript_.hasWorkerLine(); }
  /** Whether the call that a thread blocks on has yet to be settled. */
  bool hasBlockingJob() const { return hasBlockingJob_; }

  // Each step is false if it has nothing to do.

  /** Tells of a call that will not run, or passes on a line of a worker's. */
  bool stepAside(Lock& lock);
  bool stepRunning(Lock& lock);
  /** Starts the next call, or fails it if the sandbox has ended. */
  bool stepQueue(Lock& lock);

  // The running call.

  /** Null if there is none. */
  const Job* running() const { return running_ ? &*running_ : nullptr; }
  bool awaitsAnswer() const { return running_ && !answer_; }
  CallClock& clock() { return clock_; }
  const CallClock& clock() const { return clock_; }
  /** Stops the sandbox, and is false, if the call was past its deadline at the clock's last look. */
  bool checkDeadline();

  void onWorkerOutput(const Event::Output& output);
  void onUsage(uint64_t number);
  void onStopping() { answer_.reset(); }
  void onEnded();

 private:
  std::optional<CallFailure> refusalOf(const Job& job) const;
  Job takeQueued();
  void start(Job job);
  bool readFrame(Lock& lock);
  void onFrame(Lock& lock, const ipc::Frame& frame);
  void onLog(Lock& lock, const ipc::Frame& frame);
  void onAnswer(const ipc::Frame& frame);
  void onCaughtUp();
  void blameLeftovers(CallFailure& failure) const;
  void stopForOutput();
  void finish(Lock& lock, Result<Bytes> result);
  void settle(Lock& lock, Job job, Result<Bytes> result);

  HostedSandbox& sandbox_;
  uint32_t lastId_ = kSetUp;
  std::list<Job> queue_;
  size_t queuedBytes_ = 0;
  bool hasCancellations_ = false;
  /** Those that will not run, until their callers have been told. */
  std::list<std::pair<Job, CallFailure>> rejected_;
  bool hasBlockingJob_ = false;
  bool areWorkersResting_ = false;

  std::optional<Job> running_;
  uint32_t runningId_ = 0;
  bool hasCaughtUp_ = false;
  /** The latest during this call. */
  std::string leftoverError_;
  CallClock clock_;
  Transcript transcript_;
  /** It is held back until the supervisor's answer of this number. A value lies in the channel's inbox. */
  std::optional<Result<Bytes>> answer_;
  uint64_t answerNeedsUsage_ = 0;
};

}  // namespace bulkhead::core

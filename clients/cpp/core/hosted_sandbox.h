#pragma once

#include "clients/cpp/core/calls.h"
#include "clients/cpp/core/host_calls.h"

namespace bulkhead::core {

/**
 * The life of a sandbox, and of a template until it is frozen: its opening, its channel, its usage and its end. It owns
 * the `Calls` into it and the `HostCalls` out of it, which run under its lock.
 */
class HostedSandbox : public Hosted, public Sandbox {
 public:
  /** Throws std::invalid_argument. */
  HostedSandbox(std::shared_ptr<Hub> hub, SandboxOptions options);

  /** `launch` is run with no lock held, and must lead to `spawnFrom`, `refuse` or the like. */
  void open(Done<void> done, const Blocking* blocking, const std::function<void()>& launch);
  void spawnFrom(uint32_t templateId);
  void refuse(CallFailure why);

  void call(const Call& call, Done<Bytes> done, const Blocking* blocking) override;
  size_t maxValueBytes(const Limits& limits) const override;
  CallFailure unreadable(std::string_view why) override;
  void usage(Done<Usage> done, const Blocking* blocking) override;
  void close(Done<Outcome> done, const Blocking* blocking) override;
  bool isClosed() const override;

 protected:
  /** Queues one of the calls that it takes to open. If one fails, so does the opening. */
  void prepare(ipc::Frame frame);
  bool isOpening() const { return static_cast<bool>(opened_); }
  /** It has opened, or failed to. */
  virtual void onOpeningOver() {}
  virtual std::string noun() const { return "sandbox"; }
  /** What to tell those who come too late, if they do. */
  std::optional<CallFailure> whyClosed() const;

  const Spec spec_;

 private:
  friend class Calls;
  friend class HostCalls;
  friend class Reply;

  struct UsageWaiter {
    /** Which of the supervisor's answers it needs. */
    uint64_t number;
    Completion<Usage> done;
  };

  void onEvent(Event& event) override;
  bool step(Lock& lock) override;
  bool isQuiet() const override;
  void onStopRequested() override;
  void onInterrupted() override;
  void beforeCallback() override { outbox_.own(); }
  bool isListening() const override { return calls_.awaitsAnswer() && channel_ && !isEnding(); }
  Clock::time_point deadline() const override;
  void onDeadline() override;
  bool awaitsSupervisor() const override;

  bool isEnding() const { return stop_ || ending_; }
  bool isAwaitingPlace() const { return isOpening() && !channel_ && !isFrozen_ && !isEnding(); }
  void giveUpOpening(std::string message);
  void onOpened(std::span<kj::AutoCloseFd> descriptors);
  void onEnded();
  bool stepWithNoCall(Lock& lock);
  void finishOpening(Lock& lock);
  void onCallFailed(const CallFailure& failure);
  void send(HeldFrame frame);
  void tidy(Lock& lock);
  void stop(Reason reason, std::string message);
  void violate(std::string_view what);
  uint64_t askForUsage(bool rest);
  bool hasUsage(uint64_t number) const { return ending_ || usagesAnswered_ >= number; }
  Outcome outcome() const;

  const std::vector<uint8_t> configuration_;
  Calls calls_{*this};
  HostCalls hostCalls_;
  Outbox outbox_;

  Completion<void> opened_;
  std::stop_token openingStop_;
  StopWatch openingWatch_;
  std::optional<CallFailure> openingFailure_;
  Clock::time_point placeDeadline_ = kNever;
  bool isFrozen_ = false;
  /** Why the supervisor has been told to stop it. */
  std::optional<CallFailure> stop_;
  /** It has passed a limit or broken a rule, and the rest of its channel is not read. */
  bool isAtFault_ = false;
  std::list<Completion<Outcome>> closers_;

  Usage usage_;
  uint64_t usagesAsked_ = 0;
  uint64_t usagesAnswered_ = 0;
  std::list<UsageWaiter> usageWaiters_;
};

}  // namespace bulkhead::core

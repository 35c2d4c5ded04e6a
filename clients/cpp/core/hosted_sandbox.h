#pragma once

#include "clients/cpp/core/calls.h"
#include "clients/cpp/core/host_calls.h"

namespace bulkhead::core {

/**
 * The life of a sandbox: its opening, its channel, its files, its usage and its end. A template is one that is opening
 * until it is frozen, and a program one that is opening until it has ended. It owns the `Calls` into it, the
 * `HostCalls` out of it and their `Links`, which run under its lock.
 */
class HostedSandbox : public Hosted, public Sandbox {
 public:
  /** Throws std::invalid_argument. */
  HostedSandbox(const std::shared_ptr<Hub>& hub, SandboxOptions options)
      : HostedSandbox(hub, Role::kSandbox, specOf(options, hub->caps()), options) {}

  /** `launch` is run with no lock held, and must lead to `spawnFrom`, `refuse` or the like. */
  void open(Done<void> done, const Blocking* blocking, const std::function<void()>& launch);
  void spawnFrom(uint32_t templateId);
  void refuse(CallFailure why);

  void call(const Call& call, Done<Incoming> done, const Blocking* blocking) override;
  void file(FileAction action, const std::string& path, std::string_view contents, Done<std::string> done,
            const Blocking* blocking) override;
  size_t maxValueBytes(const Limits& limits) const override;
  CallFailure unreadable(std::string_view why) override;
  void usage(Done<Usage> done, const Blocking* blocking) override;
  void close(Done<Outcome> done, const Blocking* blocking) override;
  bool isClosed() const override;

 protected:
  enum class Role : uint8_t { kSandbox, kTemplate, kProgram };

  /** Takes what the host supplies out of `options`. */
  HostedSandbox(std::shared_ptr<Hub> hub, Role role, Spec spec, SandboxOptions& options);

  void onEvent(Event& event) override;
  /** Queues one of the calls that it takes to open. If one fails, so does the opening. */
  void prepare(ipc::Frame frame);
  bool hasChannel() const { return role_ != Role::kProgram || hostCalls_.suppliesAny(); }
  bool isOpening() const { return static_cast<bool>(opened_); }
  /** It has opened, or failed to. */
  virtual void onOpeningOver() {}
  /** What to tell those who come too late, if they do. */
  std::optional<CallFailure> whyClosed() const;

  const Role role_;
  const Spec spec_;
  /** Until it has been sent. */
  std::string fileList_;
  std::optional<CallFailure> openingFailure_;
  /** Why the supervisor has been told to stop it. */
  std::optional<CallFailure> stop_;

 private:
  friend class Calls;
  friend class HostCalls;
  friend class Link;
  friend class Reply;

  struct UsageWaiter {
    /** Which of the supervisor's answers it needs. */
    uint64_t number;
    Completion<Usage> done;
  };

  struct FileWaiter {
    Completion<std::string> done;
    /** The thread that blocks on it takes it off the list. */
    bool isBlocking;
    bool wantsMemory;
    std::optional<Event::File> answer{};
    kj::AutoCloseFd memory{};
  };

  struct Target {
    uint32_t id = 0;
    std::shared_ptr<Callable> handle{};
  };

  bool step(Lock& lock) override;
  bool isQuiet() const override;
  void onStopRequested() override;
  void onInterrupted() override;
  void beforeCallback() override { outbox_.own(); }
  bool isListening() const override { return calls_.awaitsFrames() && channel_ && !isEnding(); }
  bool isLive() const override { return spec_.isLive || role_ == Role::kProgram; }
  Clock::time_point deadline() const override;
  void onDeadline() override;
  bool awaitsSupervisor() const override;

  bool isEnding() const { return stop_ || ending_; }
  bool isAwaitingPlace() const { return isOpening() && !channel_ && !isFrozen_ && !isEnding(); }
  std::string noun() const;
  void giveUpOpening(std::string message);
  void onOpened(std::span<kj::AutoCloseFd> descriptors);
  void onEnded();
  bool stepAtRest(Lock& lock);
  void callLink(const Call& call, Target target, const Bounds& usual, Done<Incoming> done, const Blocking* blocking);
  std::optional<CallFailure> refusalOf(const Call& call, Calls::Job& job);
  void callBlocking(Lock& lock, Calls::Job job, std::optional<CallFailure> refusal, const Blocking& blocking);
  void dropLink(uint32_t id);
  void sendDroppedLinks();
  bool stepFiles(Lock& lock);
  void tell(Lock& lock, std::list<FileWaiter>::iterator waiter);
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
  Links links_;
  Calls calls_{*this};
  HostCalls hostCalls_;
  Outbox outbox_;

  Completion<void> opened_;
  std::stop_token openingStop_;
  StopWatch openingWatch_;
  /** Only while it is opening. */
  bool opensBlocking_ = false;
  /** In the runtime's count of those that wait, or of those that live. */
  Gauge::Entry standing_;
  /** Of the innermost blocking call that the driver is in. */
  const Calls::Waiter* driven_ = nullptr;
  Clock::time_point placeDeadline_ = kNever;
  bool isFrozen_ = false;
  /** It has passed a limit or broken a rule, and the rest of its channel is not read. */
  bool isAtFault_ = false;
  std::list<Completion<Outcome>> closers_;

  Usage usage_;
  uint64_t usagesAsked_ = 0;
  uint64_t usagesAnswered_ = 0;
  std::list<UsageWaiter> usageWaiters_;
  std::list<FileWaiter> fileWaiters_;
};

}  // namespace bulkhead::core

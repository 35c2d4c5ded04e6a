#pragma once

#include "supervisor/services/output/output.h"
#include "supervisor/services/ports/switchboard.h"
#include "supervisor/tabs/driver.h"
#include "supervisor/tabs/origin.h"

namespace bulkhead {

class Tab;

/**
 * A worker that belongs to no one tab. To have a budget of its own it is a `Tab` itself, with the limits and grants of
 * the one that started it. It prints as the oldest tab that is connected does, and the last of them waits for its end.
 */
class SharedWorker final : public std::enable_shared_from_this<SharedWorker>, Driver, OutputSink {
 public:
  /** Gives the tab's `port` a channel to the worker, or an outcome that says why not. Throws Violation. */
  static void connect(Tab& client, ipc::PortId port, const SharedWorkerKey& key);

  /** For a tab whose contexts are gone. A worker that is left with no tab may first finish its work, `ifPatient`. */
  static kj::Promise<void> leaveAll(Tab& client, bool ifPatient);

  SharedWorker(Tab& starter, SharedWorkerKey key);
  ~SharedWorker() noexcept override;
  KJ_DISALLOW_COPY_AND_MOVE(SharedWorker);

  /** Whether a tab that it can hear from, or speak to, is still running. */
  bool isInUse() const { return tab_ != nullptr && !abandonment_; }
  /** What becomes the reason of its tabs: an uncaught error, or a crash. */
  const std::optional<Outcome>& failure() const { return failure_; }
  /** Both are zero until it has ended. */
  Duration cpuTime() const { return cpuTime_; }
  int64_t peakBytes() const { return peakBytes_; }

 private:
  struct Client {
    Tab* tab;
    /** Our end of the channel to its `SharedWorker` objects. */
    End* end;
  };
  struct Abandonment {
    Clock::time_point at;
    Duration waitedBefore;
    kj::Own<kj::PromiseFulfiller<void>> ended;
  };

  void completeJob(const Context& context, Caller& caller, uint64_t receipt,
                   wire::Supervisor::ReadyResults::Builder answer) override;
  void write(ipc::Stream stream, std::string_view text) override;
  bool isFull() override;
  kj::Promise<void> whenRoom() override;

  /** All tabs that are linked share their ends, so any one's will do. */
  Switchboard& switchboard() const;
  void add(Tab& client, End& end);
  void passOn(End& from);
  void onVerdict();
  kj::Promise<void> leave(Tab& client, bool ifPatient);
  void checkGrace();
  void onEnd(const Outcome& outcome);

  SharedWorkerKey key_;
  std::shared_ptr<Origin> origin_;
  /** Oldest first. Never empty while it has a tab of its own. */
  std::vector<Client> clients_;
  /** The channel that it takes for the one to its owner. Ours is null once it is abandoned. */
  End* ours_ = nullptr;
  End* theirs_ = nullptr;
  /** Its first message, which says whether its script has loaded. */
  std::shared_ptr<const QueuedMessage> verdict_;
  std::optional<Abandonment> abandonment_;
  std::optional<Outcome> failure_;
  Duration cpuTime_{};
  int64_t peakBytes_ = 0;
  Alarm grace_;
  /** Null once it has ended. */
  std::unique_ptr<Tab> tab_;
};

/** Serves `SharedWorkers` of sharing.capnp to one context. */
kj::Own<capnp::Capability::Server> serveSharedWorkers(Context& context);

}  // namespace bulkhead

#pragma once

#include <thread>

#include "clients/cpp/core/hub.h"
#include "ipc/embedding/channel.h"

namespace bulkhead::core {

using Lock = std::unique_lock<std::mutex>;
/** Making or destroying one needs the lock to be free. */
using StopWatch = std::unique_ptr<std::stop_callback<std::function<void()>>>;

/** A `done`, which counts as pending if it is for `poll` to call. */
template <typename T>
struct Completion {
  Done<T> done{};
  Gauge::Entry pending{};

  explicit operator bool() const { return static_cast<bool>(done); }
  void operator()(Result<T>&& result) {
    if (done) done(std::move(result));
  }
};

/**
 * A sandbox, template or program, as far as threads go.
 *
 * Any thread changes its state, under its lock, and then calls `notify`. Callbacks are run by its driver, of which
 * there is at most one: a thread that blocks on it, or the one in `poll`. With no driver, whatever it waits for
 * will wake the embedder's loop.
 */
class Hosted : public std::enable_shared_from_this<Hosted> {
 public:
  explicit Hosted(std::shared_ptr<Hub> hub) : hub_(std::move(hub)) {}
  virtual ~Hosted() noexcept = default;

  // For the hub.

  void deliver(Event& event);
  void onDoorbell();
  bool isAwaitingSupervisor();
  /** Returns when the timer is wanted next. */
  Clock::time_point onTimer(Clock::time_point now);
  /** Drives it for a while. False if it is off the list now. */
  bool serve(Clock::time_point now);
  bool hasWork();
  /** True if it is off the list now. */
  bool tryRest();

 protected:
  /** One blocking operation. */
  struct Wait {
    explicit Wait(const Blocking& blocking) : blocking(blocking) {}

    const Blocking& blocking;
    Clock::time_point asksAt = kNever;
    std::optional<Clock::time_point> interruptedAt;
  };

  /** Makes this thread the driver. The lock is held at both ends. */
  class Driving {
   public:
    explicit Driving(Hosted& hosted) : hosted_(hosted) { hosted_.driver_ = std::this_thread::get_id(); }
    Driving(const Driving&) = delete;
    ~Driving();

   private:
    Hosted& hosted_;
  };

  // What a subclass does, with the lock held. Only `step` may run or destroy a callback, and only `outside`.

  /** An `Ending` is the last. */
  virtual void onEvent(Event& event) = 0;
  /** Does the next thing that can be done, if there is any. */
  virtual bool step(Lock& lock) = 0;
  /** Whether `step` has nothing to do, now or on any event. */
  virtual bool isQuiet() const = 0;
  /** One of the stop tokens that are watched has been asked to stop. */
  virtual void onStopRequested() = 0;
  /** The driver's blocking operation is to be cancelled. */
  virtual void onInterrupted() = 0;
  /** Whether a frame is awaited from `channel_`. */
  virtual bool isListening() const { return false; }
  /** When `onDeadline` is due, unless the channel has something by then. */
  virtual Clock::time_point deadline() const { return kNever; }
  virtual void onDeadline() {}
  /** Whether it would wait for ever if the supervisor stood still. */
  virtual bool awaitsSupervisor() const = 0;
  virtual void beforeCallback() {}
  /** Whether it listens between calls too. */
  virtual bool isLive() const = 0;

  /** Runs and destroys `action` with the lock free. */
  template <typename Action>
  void outside(Lock& lock, Action action) {
    beforeCallback();
    lock.unlock();
    Action(std::move(action))();
    lock.lock();
  }

  template <typename T>
  Completion<T> completion(Done<T> done, const Blocking* blocking) {
    Gauge::Entry pending = done && blocking == nullptr ? hub_->tally().pending.enter() : nullptr;
    return {std::move(done), std::move(pending)};
  }

  StopWatch watch(const std::stop_token& token);

  /** Takes an id, unless it has ended already. If that fails, it has ended. */
  bool admit();
  /** Ends it with no word from the supervisor. */
  void endHere(CallFailure why);

  /** There may be something for `step` to do. */
  void notify();
  /** Like `notify`, when all that is new is that a frame is awaited. */
  void listenFrom(Clock::time_point now);
  /** What a thread in `await` waits for may have come. */
  void wakeSleepers() const;

  /** For `step`: has `poll` return to the host's loop before the next one. */
  void endTurn() { isTurnOver_ = true; }

  bool hasDriver() const { return driver_ != std::thread::id(); }
  bool isDriver() const { return driver_ == std::this_thread::get_id(); }

  /** For the driver: steps and sleeps until `isDone`. */
  void drive(Lock& lock, Wait& wait, const std::function<bool()>& isDone);
  /** Sleeps until `isDone`, and runs no callback. False if it was interrupted first. */
  bool await(Lock& lock, Wait& wait, const std::function<bool()>& isDone);
  bool isTurnFree() const { return !hasDriver() && line_.empty(); }
  /** Waits in line until there is no driver. False if `givesUp`, or it was interrupted. */
  bool awaitTurn(Lock& lock, Wait& wait, const std::function<bool()>& givesUp);

  /** Only the driver, or anybody if there is none, may do this. */
  void dropChannel();

  const std::shared_ptr<Hub> hub_;
  mutable std::mutex mutex_;
  /** Until it has ended. */
  std::optional<uint32_t> id_;
  std::optional<Ending> ending_;
  std::optional<ipc::Channel> channel_;

 private:
  enum class Doorbell : uint8_t { kUnwatched, kWatched, kDead };

  void accept(Event& event);
  bool advance(Lock& lock);
  bool canAdvance() const;
  bool spinForWork(Lock& lock);
  bool prepareToSleep();
  bool rest();
  void sleep(Lock& lock, Wait& wait, bool isForChannel);
  void checkInterruption(Lock& lock, Wait& wait);
  void answerDoorbell();
  void forgetDoorbell();
  void relist();

  std::thread::id driver_;
  /** Something has changed since the last step began. */
  bool isNotified_ = false;
  bool isTurnOver_ = false;
  bool isListed_ = false;
  Clock::time_point activeAt_;
  Doorbell doorbell_ = Doorbell::kUnwatched;
  /** The alarms of the threads that sleep on it. */
  std::vector<int> sleepers_;
  /** Those that wait to be the driver. */
  std::vector<const Wait*> line_;
  ipc::SpinPolicy spinPolicy_;
};

}  // namespace bulkhead::core

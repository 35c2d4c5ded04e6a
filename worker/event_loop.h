#pragma once

#include <uv.h>

#include "worker/memory_budget.h"
#include "worker/spinner.h"

namespace bulkhead {

/**
 * A context's libuv loop, with the phases of Node.js: timers, pending, poll, check and close.
 * Answers from the supervisor and messages are delivered at the end of the poll phase.
 */
class EventLoop {
 public:
  /** Opens all the descriptors that it will need. */
  EventLoop(Engine& engine, js::Surroundings& surroundings, MemoryBudget& budget);
  ~EventLoop() = default;
  KJ_DISALLOW_COPY_AND_MOVE(EventLoop);

  /** For a template, before it forks. Runs no script. */
  static void leave(std::unique_ptr<EventLoop> self);

  /** Returns when nothing is registered, or when nothing in the whole tab can happen any more. */
  void run();

  /** One turn, which may sleep. False, with none made, where `run` would return. */
  bool turn();
  /** Whether the turn is past its I/O and messages, and has come to the immediates and timers. */
  bool isAtTimers() const { return isAtTimers_; }

  /** Whether any of the script's own work may have become due while it was not turning. Cheap. */
  bool isBehind();
  bool hasEngineTaskDue() const;
  /** Runs both. Never sleeps. */
  void catchUp();

  /** Whether a socket or the like has a handle on it. One that libuv does not count, by `uv_unref`, is left out. */
  bool hasOtherHandles();

  uv_async_t* waker() { return &wake_; }
  uv_loop_t& uv() { return loop_; }
  void markBusy();

 private:
  template <auto Method, typename Handle, typename... Rest>
  static void callback(Handle* handle, Rest... /*unused*/);

  bool isOwn(const uv_handle_t* handle) const;
  /** The active handles that are not ours, and that libuv counts. */
  unsigned otherHandles() const;
  /** In how many milliseconds the first timer of Node.js is due. */
  uint64_t untilNodesTimer();
  bool hasNodesImmediates() const;
  void endNodesTask() const;

  void runFirstTimers();
  /** Gives the listeners of `beforeExit` their turn. */
  bool findsMoreToDo();
  bool isAlive();
  bool awaitsMoreThanMessages() const;
  bool hasWorkNow();
  bool mayHaveEvents();
  bool maySkipPoll();
  /** False if there turns out to be work. */
  bool prepareToSleep();
  void setTimer();
  void setIdle(bool idle);

  void onLinkReadable();
  void onDoorbell();
  void onWake() {}
  void onCheck();
  void onTimer();
  void onTrim();
  void deliverMessages();
  void runEngineTasks();

  Engine& engine_;
  js::Realm& realm_;
  js::Surroundings& surroundings_;
  ipc::Ports& ports_;
  ipc::Vitals& vitals_;
  MemoryBudget& budget_;
  Spinner spinner_;
  bool idle_ = false;
  bool isAtTimers_ = false;
  std::optional<Clock::time_point> timerDue_;
  Clock::time_point nextPoll_;

  uv_loop_t ownLoop_;
  /** That one, or the one that Node.js has. */
  uv_loop_t& loop_;
  uv_poll_t link_;
  uv_poll_t doorbells_;
  uv_async_t wake_;
  uv_check_t check_;
  uv_timer_t timer_;
  uv_timer_t trim_;
};

}  // namespace bulkhead

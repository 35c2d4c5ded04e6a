#pragma once

#include <array>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "js-api/binding.h"

namespace bulkhead::js {

class Realm;

/** A context's I/O under way: what keeps its loop alive, and the callbacks that wait for their phase. */
class Io {
 public:
  enum class Phase : uint8_t { kPoll, kClose };
  /** Stands for an operation that has begun and not finished. */
  enum class Ticket : uint64_t {};
  using Task = std::move_only_function<void()>;
  using MakeResult = std::move_only_function<Value(v8::Isolate*)>;

  /** While it is held, the loop stays alive and the context does not count as idle. */
  class Hold {
   public:
    explicit Hold(Io& io) : io_(io) {}
    ~Hold() { set(false); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    void set(bool held) { io_.holds_ += static_cast<size_t>(held) - static_cast<size_t>(std::exchange(held_, held)); }

   private:
    Io& io_;
    bool held_ = false;
  };

  explicit Io(Realm& realm) : realm_(realm) {}

  /** Begins an operation with one result, for `callback`, if that is not empty. Until then it holds the loop, if
   * `holds`. */
  Ticket begin(Value callback, bool holds = true);
  void setHolds(Ticket ticket, bool holds);
  /** Does not touch V8, so a KJ callback may call it. `makeResult` runs in the poll phase. */
  void finish(Ticket ticket, MakeResult makeResult);

  /** Does not touch V8. The task runs in a handle scope, and is followed by its ticks and microtasks. */
  void post(Phase phase, Task task) { tasks_[std::to_underlying(phase)].push_back(std::move(task)); }

  /** Calls a function of the runtime's. An exception is reported as uncaught. */
  void call(const v8::Global<v8::Function>& callback, std::initializer_list<Value> arguments) const;

  /** Whether a call of a sandbox's host has an operation under way. One that no call has begun counts for each. */
  bool hasUnfinished(uint32_t call) const;
  bool anyHold() const { return holds_ > 0; }
  /** While this is set the loop stays alive, as for a port that is listened to: the context may still count as idle. */
  void setAwaitsOthers(bool awaits) { awaitsOthers_ = awaits; }
  bool awaitsOthers() const { return awaitsOthers_; }
  bool hasTasks() const { return !tasks_[0].empty() || !tasks_[1].empty(); }
  /** Runs the tasks that are queued as the phase begins. */
  void run(Phase phase) {
    if (!tasks_[std::to_underlying(phase)].empty()) runAll(phase, std::exchange(tasks_[std::to_underlying(phase)], {}));
  }

 private:
  struct Operation {
    explicit Operation(Io& io) : hold(io) {}
    v8::Global<v8::Function> callback;
    Hold hold;
    uint32_t call = 0;
    /** The recorder's number for it. */
    uint32_t wait = 0;
  };

  void runAll(Phase phase, std::vector<Task> tasks);

  Realm& realm_;
  size_t holds_ = 0;
  bool awaitsOthers_ = false;
  uint64_t lastTicket_ = 0;
  std::unordered_map<Ticket, Operation> operations_;
  std::array<std::vector<Task>, 2> tasks_;
};

}  // namespace bulkhead::js

#pragma once

#include <list>
#include <unordered_map>

#include "clients/cpp/core/hosted.h"
#include "clients/cpp/core/outbox.h"

namespace bulkhead::core {

class HostedSandbox;

/**
 * What one sandbox asks of its host: functions, modules, fetches and its logger. All is done under the sandbox's lock.
 *
 * It bounds what the host holds for these, whatever the sandbox does. A host call waits as it was sent while the
 * arguments and likely answers of those that run weigh too much, and both it and an answer wait while too much is
 * unread. Those that earlier calls have left have room of their own, as in js-api/hosted/host_calls.ts.
 */
class HostCalls {
 public:
  using Give = std::move_only_function<void()>;

  /** An exception of the host's that the script may yet fail with. */
  struct KeptCause {
    uint32_t id;
    Cause cause;
    /** Of its host call's arguments, which it may hold. */
    size_t weight;
  };

  struct WaitingAnswer {
    uint64_t ticket;
    Give give;
  };

  /** Things of the host's, which must be destroyed with the lock free. */
  struct Remains {
    std::list<KeptCause> causes{};
    std::list<WaitingAnswer> answers{};

    bool empty() const { return causes.empty() && answers.empty(); }
  };

  /** Takes what the host supplies out of `options`. Throws std::invalid_argument. */
  HostCalls(HostedSandbox& sandbox, SandboxOptions& options);

  /** With those that earlier calls have left. */
  double mostInFlight() const;
  /** Whether the running call may be waiting for an answer. */
  bool anyOfRunningCall() const;
  bool hasHost() const { return host_ != nullptr; }
  void release(Lock& lock);

  // For the running call.

  void onFrame(Lock& lock, const ipc::Frame& frame);
  void log(Lock& lock, std::string_view level, std::string_view text);
  /** Gives an answer or starts a host call, if one has waited for the room that there is now. */
  bool step(Lock& lock);
  Cause causeOf(uint32_t id) const;
  Remains onCallOver(bool hasFailed);

  // For `Reply`.

  void defer(uint64_t ticket);
  bool hasRoomFor(uint64_t ticket);
  void awaitRoom(uint64_t ticket, Give& give);
  void answerWithValue(uint64_t ticket, Bytes clone, size_t maxBytes);
  Remains answerWithError(uint64_t ticket, std::string_view name, std::optional<std::string_view> message, Bytes fields,
                          Cause& cause);

 private:
  struct HostCall {
    /** Its id, under a count that tells it from others that have had the id. */
    uint64_t ticket;
    /** What was called, for messages. */
    const std::string* label;
    /** The script has a promise of it, and does not wait. */
    bool isPromised;
    /** The call during which it came is over. */
    bool isLate = false;
    size_t sentBytes;
    /** While the host's method runs. */
    std::optional<Bytes> arguments{};
    /** Of its arguments as built and its likely answer, once that method has returned. */
    size_t weight = 0;
  };

  struct Function {
    size_t index;
    std::string label;
  };

  const std::string* labelOf(const ipc::Frame& frame) const;
  HostCall* find(uint64_t ticket);
  double mostOfRunningCall() const;
  void noteAnswer(const HostCall& call, size_t bytes);
  bool hasRoomForAnswers() const;
  bool hasRoomForArguments() const;
  void start(Lock& lock, const ipc::Frame& frame);
  void dispatch(Lock& lock, const ipc::Frame& frame, uint64_t ticket);
  void answer(uint64_t ticket, ipc::Frame frame);
  void dropAnswer(uint64_t ticket);
  Remains keepCause(KeptCause cause);

  HostedSandbox& sandbox_;
  std::shared_ptr<Host> host_;
  std::map<std::string, Function, std::less<>> functions_;
  std::map<std::string, std::string, std::less<>> modules_;
  const bool hasLoadModule_;
  const bool hasFetch_;
  const bool hasLog_;

  /** By id, until they are answered. */
  std::unordered_map<uint32_t, HostCall> inFlight_;
  uint32_t count_ = 0;
  size_t sentBytes_ = 0;
  size_t weight_ = 0;
  /** The share of those that are late. */
  size_t lateCount_ = 0;
  size_t lateWeight_ = 0;
  /** By label, for those that have lately given large answers: the size to expect of the next. */
  std::unordered_map<const std::string*, size_t> likelyAnswers_;
  /** The highest `valueBytes` of any call that has made a host call. */
  size_t largestValue_ = 0;
  /** Those in flight that have not been started. */
  std::list<HeldFrame> waiting_;
  std::list<WaitingAnswer> answers_;
  std::list<KeptCause> causes_;
  size_t causesWeight_ = 0;
};

}  // namespace bulkhead::core

#pragma once

#include <list>
#include <unordered_map>

#include "clients/cpp/core/hosted.h"
#include "clients/cpp/core/outbox.h"

namespace bulkhead::core {

class HostedSandbox;

/**
 * What one sandbox asks of its host: functions, streams, modules, fetches and its logger. All is done under the
 * sandbox's lock.
 *
 * It bounds what the host holds for these, whatever the sandbox does. There is one budget for the arguments and likely
 * answers of the host calls that run, and for the `Links`. A host call waits as it was sent while that is used up, and
 * both it and an answer wait while too much is unread. Those that earlier calls have left have room of their own, as in
 * js-api/hosted/host_call_room.h.
 */
class HostCalls {
 public:
  using Give = std::move_only_function<void()>;

  /** An exception of the host's that the script may yet fail with. */
  struct KeptCause {
    uint32_t id;
    uint32_t call;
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

  struct CallEnd {
    uint32_t id;
    bool wasLead;
    bool hasFailed;
    bool wasInterrupted;
  };

  /** Takes what the host supplies out of `options`. Throws std::invalid_argument. */
  HostCalls(HostedSandbox& sandbox, SandboxOptions& options);

  /** With those that earlier calls have left, and without those that read streams. */
  double mostInFlight() const;
  /** Whether the lead call may be waiting for an answer. */
  bool anyOfLeadCall() const;
  bool suppliesAny() const { return !functions_.empty() || !modules_.empty() || hasLoadModule_ || hasFetch_; }
  bool hasHost() const { return host_ != nullptr; }
  void release(Lock& lock);

  // For `Calls`.

  void onFrame(Lock& lock, const ipc::Frame& frame);
  void onRelease(const ipc::Frame& frame);
  void log(Lock& lock, uint32_t tag, std::string_view level, std::string_view text);
  /** Gives an answer or starts a host call, if one has waited for the room that there is now. */
  bool step(Lock& lock);
  /** Tells the host of something that the script has given up. */
  bool stepAside(Lock& lock);
  bool isQuiet() const;
  Cause causeOf(uint32_t id) const;
  Remains onCallOver(const CallEnd& end);

  // For `Reply`.

  void defer(uint64_t ticket);
  bool hasRoomFor(uint64_t ticket);
  void awaitRoom(uint64_t ticket, Give& give);
  void watchForAbandoning(uint64_t ticket, Give& onAbandoned);
  std::stop_token signalOf(uint32_t call);
  /** Nothing if it has been answered. Otherwise its id if the script is blocked on it, and zero if not. */
  std::optional<uint32_t> blockedOn(uint64_t ticket);
  void answerWithValue(uint64_t ticket, const Outgoing& value, size_t maxBytes);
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
    /** The one that it was made for, as `Caller::id`. */
    uint32_t call;
    /** It reads a stream, and takes none of the room that `hostCalls` gives. */
    bool isPull;
    /** The lead call during which it came is over. */
    bool isLate = false;
    size_t sentBytes;
    /** While the host's method runs. */
    std::optional<Bytes> arguments{};
    /** Of its arguments as built and its likely answer, once that method has returned. */
    size_t weight = 0;
    bool isAbandoned = false;
    Give onAbandoned{};
  };

  /** A callback of the host's, to be run or only destroyed. */
  struct Notice {
    Give give;
    bool isDue;
  };

  struct Function {
    size_t index;
    std::string label;
  };

  const std::string* labelOf(const ipc::Frame& frame);
  bool admit(const ipc::Frame& frame);
  void abandon(HostCall& call);
  void dropWaiting(const std::function<bool(const HostCall&)>& matches);
  HostCall* find(uint64_t ticket);
  double mostOfLeadCall() const;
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
  size_t pulls_ = 0;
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
  std::list<Notice> notices_;
  /** For `Reply::signal`, once that has been asked for. */
  std::stop_source life_{std::nostopstate};
};

}  // namespace bulkhead::core

#pragma once

#include <deque>
#include <functional>
#include <variant>

#include "ipc/base/spin_policy.h"
#include "ipc/context/supervisor.capnp.h"
#include "ipc/embedding/channel.h"
#include "js-api/hosted/values.h"
#include "js-api/io/uv_handle.h"

namespace bulkhead::js {

/**
 * A sandbox's end of the channel to its host program. It moves frames, and knows when a call is over.
 * What they mean is up to hosted.bundle.ts. The process exits when the host hangs up.
 */
class Guest final : public Embedding {
 public:
  struct Failure {
    std::string name;
    std::string message;
    std::string stack{};
    /** The host call that threw it, or zero. */
    uint32_t cause = 0;
    HostValue thrown{};
  };

  /** What the event loop has not got to between calls. */
  struct Backlog {
    std::function<bool()> isDue;
    std::function<void()> run;
  };

  /** It is the realm's embedding from then on. */
  explicit Guest(Realm& realm) : realm_(realm) { realm.embed(*this); }
  ~Guest() noexcept override = default;
  KJ_DISALLOW_COPY_AND_MOVE(Guest);

  // For the process.

  /** A template hangs up, while it still has its event loop, and then each of its forks connects. */
  void connect(ipc::Channel channel, wire::Job::Reader job);
  void hangUp();

  /**
   * Blocks until the host calls, runs what has become due meanwhile, and runs the call's first task.
   * False, having run nothing, for `kFreeze`.
   */
  bool beginCall(const Backlog& backlog);
  bool hasBeenCalled() const { return hasBeenCalled_; }
  /** Sends the call's answer, unless it has none yet, or has succeeded and has host calls or writes to wait for. */
  bool tryAnswer();
  /** For when nothing more can happen in a call that has no answer. A leftover's error is then the likely reason. */
  void failAsStalled();
  /** Plays a call through without the host. It does first-time work, and takes the page faults of a real one. */
  void rehearse();

  // For the event loop and the APIs.

  void print(ipc::Stream stream, std::string_view level, std::string_view text) override;
  void noteWorker(uint64_t /*port*/) override { flags_ |= ipc::Frame::kHasWorkers; }
  /** The answers to host calls. */
  void deliver() override;
  /** May spin for a moment first. */
  bool trySleep() override;

  // For the script. Those that take a value run its getters, and may throw.

  void resolve(Value value);
  /** The first failure counts, also if the call has been resolved. */
  void reject(Failure failure, Value thrown = {});
  /** An uncaught error that is not the running call's own. */
  void noteLeftoverError(Failure failure, Value thrown);
  /** It wraps. */
  uint32_t answeredCalls() const { return answeredCalls_; }
  uint32_t maxValueBytes() const { return maxValueBytes_; }
  /** The running call's id, unless the running code is what an earlier call has left behind, and then zero. */
  uint32_t openCall() const;
  /** Returns the value's size. */
  size_t ask(ipc::Frame call, Value value);
  /** Blocks for the next answer to a host call, or with zero to any, and returns it as the arguments of `receive`. */
  Value awaitAnswer(uint32_t id);
  void setAwaitsHost(bool awaits, uint32_t heldCall);

 private:
  using Arguments = std::array<Value, 5>;
  /** An answer that came while the script was waiting for another, or between calls. */
  struct Deferred {
    ipc::Frame::Kind kind;
    uint32_t id;
    std::string name;
    std::string text;
    std::vector<uint8_t> value;

    ipc::Frame frame() const { return {.kind = kind, .id = id, .name = name, .text = text, .value = value}; }
  };

  void catchUp(const Backlog& backlog);
  HostValue writeThrown(Value thrown);
  Arguments toArguments(const ipc::Frame& frame);
  void receive(const ipc::Frame& frame);
  void receive(Arguments& arguments, uint32_t call);
  void defer(const ipc::Frame& frame);
  Deferred takeDeferred();
  uint32_t callOfCode() const;
  void send(ipc::Frame frame);
  ipc::Frame awaitFrame();
  void awaitWork();
  void watchDoorbell();
  void answerDoorbell();

  Realm& realm_;
  std::optional<ipc::Channel> channel_;
  /** Made when it first sleeps in a call. */
  UvHandle<uv_poll_t> doorbell_;
  ipc::SpinPolicy spinPolicy_;
  v8::Global<v8::Function> receive_;
  std::deque<Deferred> deferred_;
  Io::Hold hostCalls_{realm_.io};
  bool hasBeenCalled_ = false;
  bool awaitsHost_ = false;
  /** The call that has host calls to wait for, or zero. */
  uint32_t heldCall_ = 0;
  /** The running call's id, from its first task until it has been answered, and otherwise zero. */
  uint32_t call_ = 0;
  uint32_t answeredCalls_ = 0;
  uint64_t turnOfLastFrame_ = 0;
  uint8_t flags_ = 0;
  unsigned rehearsals_ = 0;
  uint32_t maxValueBytes_ = 0;
  std::variant<std::monostate, HostValue, Failure> answer_;
  /** The latest during the running call. */
  std::optional<Failure> leftoverError_;
};

}  // namespace bulkhead::js

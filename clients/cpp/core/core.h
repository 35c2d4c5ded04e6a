#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <stop_token>

#include "bulkhead/types.h"
#include "ipc/base/bytes.h"

/**
 * All that a client does, for each language's API to wrap. Values are clone bytes here.
 *
 * There is no thread in it. An operation ends with one call of its `done`: from `Runtime::poll`, or, if the
 * operation is given a `Blocking`, on the caller's thread before it returns. Any thread may call anything.
 * Callbacks run, and are destroyed, outside all locks. They may use the library, and must not throw.
 *
 * Arguments are copied if they are needed later. A bad one throws std::invalid_argument at once, and `done`
 * is then not called. So does std::logic_error, for a blocking call to a sandbox that is not live from one of its own
 * callbacks, and for any use in a forked child of the process that made the runtime.
 */
namespace bulkhead::core {

/** The host's own exception, in whatever form its language has. */
using Cause = std::shared_ptr<void>;

struct CallFailure {
  Reason reason = Reason::kError;
  /** The script's own for `kError`, and otherwise "SandboxError". */
  std::string name = "SandboxError";
  std::string message{};
  /** The script's, or empty. */
  std::string stack{};
  /** Of the call that failed. */
  std::vector<Log> logs{};
  Usage usage{};
  /** What `Reply::fail` was given, if that is what the script did not catch. */
  Cause cause{};
  /** It is not this sandbox's doing: the runtime was closed (`kTerminated`), or its supervisor died (`kCrashed`). */
  bool isRuntimeGone = false;
  /** A clone of what the script threw, as `kFailure` of ipc/embedding/frame.h has it, or empty. It has not been
   * checked. */
  std::vector<uint8_t> thrown{};
  /** If the script has ended its sandbox with `process.exit`. */
  std::optional<int> exitCode{};
  bool isSandboxClosed = false;
  /** The errno of an action on files, or zero. */
  int fileError = 0;
};

template <typename T>
using Result = std::expected<T, CallFailure>;

template <typename T>
using Done = std::move_only_function<void(Result<T>&&)>;

/** Makes an operation block. Meanwhile the thread runs the callbacks of that one sandbox, and of no other. */
struct Blocking {
  /** Asked after a signal, and ten times a second. True cancels the operation, as its stop token would. */
  std::function<bool()> isInterrupted{};
  /**
   * No other thread answers host calls or closes sandboxes. So a call fails rather than queue behind one that awaits
   * an answer, and a spawn waits ten seconds at most for a place.
   */
  bool holdsUpAnswers = false;
};

/** Sets a limit by its name, such as "cpuMs". Throws std::invalid_argument if there is no such limit. */
void setLimit(Limits& limits, std::string_view name, double value);

/** A list by its name, such as "read". Throws std::invalid_argument if there is no such list. */
std::vector<std::string>& permissionList(Permissions& permissions, std::string_view name);

class HostedSandbox;
class Callable;

/** A function or stream of the host's. The binding keeps it under this number until `Host::release` or `Host::end`. */
struct Loan {
  uint32_t link;
  bool isStream;
};

// A clone has the form that `LinkKind` of ipc/embedding/frame.capnp describes if its `loans` or `links` are set.

struct Outgoing {
  Bytes clone{};
  std::optional<std::vector<Loan>> loans{};
};

struct Incoming {
  Bytes clone{};
  /** The script's functions and streams. It can free each one when the host has let go of it. */
  std::optional<std::vector<std::shared_ptr<Callable>>> links{};
};

/** The open call for which the script is doing something. All but `maxValueBytes` is zero if there is none. */
struct Caller {
  uint32_t id = 0;
  /** As in `Call`. */
  uint32_t tag = 0;
  uint32_t maxValueBytes = 0;
  bool isBlocking = false;
};

/** Answers one host call, now or later, from any thread. Only the first answer counts. */
class Reply {
 public:
  Reply(std::weak_ptr<HostedSandbox> sandbox, uint64_t ticket, Caller caller)
      : sandbox_(std::move(sandbox)), ticket_(ticket), caller_(caller) {}

  /** Makes it a promise now, as returning without an answer would. For one that another thread is to answer. */
  void defer() const;

  /**
   * An answer that is given after the host's method has returned waits for room, so that the copies of those that the
   * sandbox has not read stay bounded. Without room, have `onRoom` give it. That runs as a callback of the sandbox's,
   * or is dropped if the answer is wanted no more.
   */
  bool hasRoom() const;
  void onRoom(std::move_only_function<void()> give) const;

  /** `onAbandoned` runs as a callback of the sandbox's if the script gives the answer up, or its call is interrupted.
   */
  void whenAbandoned(std::move_only_function<void()> onAbandoned) const;
  /** It is asked to stop when the call ends. For a host call of no open call, that is when the sandbox does. */
  std::stop_token signal() const;

  void value(const Outgoing& value) const;
  /** Nothing means that there is no such module. */
  void module(std::optional<std::string_view> source) const;

  /** The script gets the Error "host.NAME failed". */
  void fail(Cause cause) const;
  /** For a HostError: the script gets this name and message, and the fields of the object in the clone `fields`. */
  void fail(std::string_view name, std::string_view message, Cause cause, Bytes fields = {}) const;

  /** The arguments are no valid clone. Stops the sandbox as a `violation`. */
  void unreadable(std::string_view why) const;

  /** Whether it belongs to a blocking operation. */
  bool isBlocking() const { return caller_.isBlocking; }
  uint32_t tag() const { return caller_.tag; }
  /** The limit on the arguments, and on the answer. */
  size_t maxValueBytes() const { return caller_.maxValueBytes; }

 private:
  friend class HostedSandbox;

  /** Runs `action` on the sandbox's host calls, under its lock, unless an answer would have nowhere to go. */
  void withHostCalls(const auto& action) const;

  /** Weak, since the sandbox's own Host may keep this. */
  std::weak_ptr<HostedSandbox> sandbox_;
  uint64_t ticket_;
  Caller caller_;
};

/** What a script calls. */
struct Callee {
  enum Kind : uint8_t {
    /** `index` is into `SandboxOptions::functions`. */
    kFunction,
    /** `index` is a `Loan::link`. */
    kLentFunction,
    /** The same. The answer is the array of its next chunk, or an empty one at its end. */
    kLentStream,
    /** The argument is a request, and the answer a response. */
    kFetch,
  };

  Kind kind;
  uint32_t index = 0;
};

/**
 * Serves one sandbox, and is let go when that has ended. A host call that is answered before its method
 * returns is synchronous in the script, and any other is a promise. Views last until the method returns.
 */
class Host {
 public:
  virtual ~Host() = default;

  /** `arguments` is an array. */
  virtual void call(Callee callee, Incoming& arguments, Reply reply) = 0;
  virtual void loadModule(std::string_view name, Reply reply) = 0;
  virtual void log(uint32_t tag, std::string_view level, std::string_view text) = 0;
  /** The script has no more use for that `Loan`, or will never get it. A stream is to be cancelled. */
  virtual void release(uint32_t link) = 0;
  /** The same for all of them, now and later. */
  virtual void end() = 0;
};

struct HostFunction {
  /** A NUL follows the name of each group that it is in. */
  std::string name;
  /** It is known to give a promise, so the script need not wait to find that out. */
  bool isAsync = false;
};

/** Templates and programs have these too. A sandbox takes none from its template, except `isNode`. */
struct SandboxOptions {
  Limits limits{};
  Permissions permissions{};
  /** By default the host's own. */
  std::string cwd{};
  Environment env{};
  /** For `bulkhead ps`. */
  std::string name{};
  /** Cancels the making of a sandbox or template, or the whole of a program. */
  std::stop_token stop{};
  bool isNode = false;
  /** Only for a sandbox. */
  bool isLive = false;
  std::optional<Files> files{};
  std::optional<Packages> packages{};

  /** May be null if there is nothing for it to do, and nothing is ever lent. */
  std::shared_ptr<Host> host{};
  std::vector<HostFunction> functions{};
  /** Sources by name. */
  std::map<std::string, std::string, std::less<>> modules{};
  /** Which of `host`'s methods to call. `loadModule` is asked for what is not in `modules`. */
  bool hasLoadModule = false;
  bool hasFetch = false;
  bool hasLog = false;
  /** Otherwise the body of each request for `fetch` comes whole. */
  bool streamsUploads = false;
};

struct TemplateOptions : SandboxOptions {
  std::string setup{};
  std::string filename{};
};

struct ExecOptions : SandboxOptions {
  std::string_view source{};
  std::string_view input{};
  std::string filename{};
  std::vector<std::string> args{};
};

struct Call {
  /** Each is a `FrameKind`. The first four are for a sandbox, and the rest for one of its links. */
  enum Kind : uint8_t { kRun = 1, kLoad, kEval, kCall, kInvoke, kPull, kCancel };

  Kind kind = kCall;
  /** The function's for `kCall`, and otherwise the file's, which may be empty. */
  std::string_view name{};
  std::string_view source{};
  /** The array of arguments, or for `kRun` and `kEval` an object of globals, or empty. */
  Outgoing value{};
  /** The calls of a stream have those of the call that gave it. */
  Limits limits{};
  /** Takes a call out of the queue, or else interrupts it or stops the sandbox. It fails as `terminated`. */
  std::stop_token stop{};
  /** The binding's own number for it, which comes back with its host calls and logs. */
  uint32_t tag = 0;
  /** The host call whose function makes this call, if there is one. */
  const Reply* origin = nullptr;
};

/** A sandbox, or a function or stream in one. */
class Callable {
 public:
  virtual ~Callable() = default;

  /** The result's bytes last until `done` returns. */
  virtual void call(const Call& call, Done<Incoming> done, const Blocking* blocking = nullptr) = 0;

  /** The limit on each value of a call that has these limits. */
  virtual size_t maxValueBytes(const Limits& limits) const = 0;

  /** For a result that is no valid clone. Stops the sandbox as a `violation`, and gives what to report. */
  virtual CallFailure unreadable(std::string_view why) = 0;
};

/** As in ipc/embedding/host.capnp. */
enum class FileAction : uint8_t { kRead, kWrite, kList, kRemove };

/** It lives until it is closed or stopped, whether or not anybody holds it. */
class Sandbox : public Callable {
 public:
  /** Does not wait for calls. It gives the contents for `kRead`, and for `kList` names with a NUL after each. */
  virtual void file(FileAction action, const std::string& path, std::string_view contents, Done<std::string> done,
                    const Blocking* blocking = nullptr) = 0;

  /** Does not wait for calls, and does not fail: a sandbox that has ended gives its last figures. */
  virtual void usage(Done<Usage> done, const Blocking* blocking = nullptr) = 0;

  /** Does not fail, and may be repeated. `done` may be null. */
  virtual void close(Done<Outcome> done, const Blocking* blocking = nullptr) = 0;

  /** Whether it has ended, or been told to. */
  virtual bool isClosed() const = 0;
};

class Template {
 public:
  virtual ~Template() = default;

  virtual void spawn(SandboxOptions options, Done<std::shared_ptr<Sandbox>> done,
                     const Blocking* blocking = nullptr) = 0;

  /** As for a sandbox. Those that were spawned from it live on. */
  virtual void close(Done<Outcome> done, const Blocking* blocking = nullptr) = 0;
};

class Runtime {
 public:
  /** These two block until the supervisor has said hello, some milliseconds. They throw std::runtime_error. */
  static std::shared_ptr<Runtime> start(const StartOptions& options);
  /** With no path, the socket that `bulkhead serve` has by default. */
  static std::shared_ptr<Runtime> connect(const std::string& path);

  /** Closes and joins. A `done` that no `poll` has called by now never is. */
  virtual ~Runtime() = default;

  virtual void spawn(SandboxOptions options, Done<std::shared_ptr<Sandbox>> done,
                     const Blocking* blocking = nullptr) = 0;
  virtual void makeTemplate(TemplateOptions options, Done<std::shared_ptr<Template>> done,
                            const Blocking* blocking = nullptr) = 0;
  /** Fails only if the program was refused, or the supervisor is gone. One that is cancelled is `terminated`. */
  virtual void exec(ExecOptions options, Done<ExecResult> done, const Blocking* blocking = nullptr) = 0;

  /**
   * When this is readable, one thread at a time does
   *
   *     do { poll(); <run what that has made ready, such as microtasks> } while (spin());
   *
   * It may also do so at any other time, as just after a call, to save a wake-up.
   */
  virtual int descriptor() const = 0;
  /** Runs the callbacks that are due, a bounded number for each sandbox. Never blocks. */
  virtual void poll() = 0;
  /**
   * True if there is more to poll for, which it may spin some tens of microseconds to see. False once
   * `descriptor` can be relied on again, which is at the latest when the loop has had a millisecond.
   */
  virtual bool spin() = 0;

  /** Whether `poll` has yet to call some `done`. */
  virtual bool isPending() const = 0;
  /** Does all that on this thread, until it is asked to stop and nothing is pending. */
  virtual void serve(const std::stop_token& stop) = 0;

  virtual Stats stats() const = 0;

  /** From now on it takes no new work, except for streams and what host functions ask for. */
  virtual void beginDraining() = 0;
  /** Whether a call or a program has yet to end, or a stream is being read. */
  virtual bool isBusy() const = 0;
  /** Begins draining, and blocks while other threads finish that work, for so long at most. */
  void drain(double milliseconds);

  /** Ends everything as `terminated`, without blocking. What was pending fails at the next `poll`. */
  virtual void close() = 0;
  /** After `close`, blocks until the supervisor has let go, and reaps a private one. */
  virtual void join() = 0;

  /** The supervisor's process id. */
  virtual int pid() const = 0;
};

}  // namespace bulkhead::core

#pragma once

#include <chrono>
#include <future>
#include <memory>

#include "bulkhead/errors.h"
#include "bulkhead/options.h"

namespace bulkhead::core {
class Sandbox;
class Template;
}  // namespace bulkhead::core

/**
 * Runs JavaScript that nobody vouches for, in sealed processes.
 *
 *     auto runtime = bulkhead::Runtime::start();
 *     auto sandbox = runtime.spawn({.limits = {.cpuMs = 100}});
 *     sandbox.run("return a * 2", {.globals = {{"a", 21}}}).asNumber();
 *
 * Any thread may use any of these objects, which close when they are destroyed. A failure is a SandboxError, and a bad
 * option a std::invalid_argument. The first `Async` method that is called, or the first live sandbox, starts the
 * runtime's one thread.
 */
namespace bulkhead::inline client {

class Dispatcher;
class Linker;

#pragma GCC visibility push(default)

/**
 * For a host function, before it returns: a token that is stopped when the call that it works for has ended. If the
 * script has called it for no open call, that is when the sandbox has. Throws std::logic_error anywhere else.
 */
std::stop_token callSignal();

/** One global object in a process of its own. Unless it is live, calls run one at a time, in order. */
class Sandbox {
 public:
  Sandbox(Sandbox&&) noexcept = default;
  Sandbox& operator=(Sandbox other) noexcept;
  ~Sandbox();

  /** Runs the body of an async function. */
  Value run(std::string_view body, const RunOptions& options = {});
  std::future<Value> runAsync(std::string_view body, const RunOptions& options = {});

  /** Runs a cell, as a notebook does. At a limit on time or output it is interrupted, and the sandbox keeps its state.
   */
  Value eval(std::string_view cell, const RunOptions& options = {});
  std::future<Value> evalAsync(std::string_view cell, const RunOptions& options = {});

  /** Runs a script or module, whose declarations and exports stay. */
  void load(std::string_view source, const LoadOptions& options = {});
  std::future<void> loadAsync(std::string_view source, const LoadOptions& options = {});

  /** Calls a function that is global or exported. */
  Value call(std::string_view name, const Arguments& arguments = {}, const CallOptions& options = {});
  std::future<Value> callAsync(std::string_view name, const Arguments& arguments = {}, const CallOptions& options = {});

  // The private folder that the option `files` gives it. These do not wait for calls.

  std::string readFile(const std::string& name);
  void writeFile(const std::string& name, std::string_view contents);
  /** The names of all the files below a folder. */
  std::vector<std::string> listFiles(const std::string& folder = ".");
  /** A file, or a folder with all that is in it. */
  void removeFile(const std::string& name);

  Usage usage();
  std::future<Usage> usageAsync();

  /** Stops it, even in a call. It may be repeated. A host function that another thread is in is not waited for. */
  Outcome close();
  std::future<Outcome> closeAsync();
  bool isClosed() const;

 private:
  friend class Dispatcher;
  Sandbox(std::shared_ptr<Dispatcher> dispatcher, std::shared_ptr<core::Sandbox> core, std::shared_ptr<Linker> linker);

  std::shared_ptr<Dispatcher> dispatcher_;
  std::shared_ptr<core::Sandbox> core_;
  std::shared_ptr<Linker> linker_;
};

/** A set-up that has run once. Each sandbox from it starts as a fresh copy, and may outlive it. */
class Template {
 public:
  Template(Template&&) noexcept = default;
  Template& operator=(Template other) noexcept;
  ~Template();

  Sandbox spawn(SandboxOptions options = {});
  std::future<Sandbox> spawnAsync(SandboxOptions options = {});

  void close();

 private:
  friend class Dispatcher;
  Template(std::shared_ptr<Dispatcher> dispatcher, std::shared_ptr<core::Template> core);

  std::shared_ptr<Dispatcher> dispatcher_;
  std::shared_ptr<core::Template> core_;
};

/** The connection to a supervisor. All that it has made ends with it. */
class Runtime {
 public:
  /** Starts a private supervisor. These two throw std::runtime_error. */
  static Runtime start(const StartOptions& options = {});
  /** Joins a `bulkhead serve`, by default at its default socket. */
  static Runtime connect(const std::string& path = {});

  Runtime(Runtime&&) noexcept = default;
  Runtime& operator=(Runtime other) noexcept;
  ~Runtime();

  Sandbox spawn(SandboxOptions options = {});
  std::future<Sandbox> spawnAsync(SandboxOptions options = {});

  Template makeTemplate(TemplateOptions options);
  std::future<Template> makeTemplateAsync(TemplateOptions options);

  /** Runs a whole program. Its failure is in the result, and no exception. */
  ExecResult exec(std::string_view source, const ExecOptions& options = {});
  std::future<ExecResult> execAsync(std::string_view source, const ExecOptions& options = {});

  /** What is pending fails as `kTerminated`. It may be repeated. */
  void close();
  /** Takes no new work, and first waits that long at most for calls, programs and streams that are being read. */
  void close(std::chrono::milliseconds drain);

  Stats stats() const;

  /** The supervisor's process id. */
  int pid() const;

 private:
  explicit Runtime(std::shared_ptr<Dispatcher> dispatcher);

  std::shared_ptr<Dispatcher> dispatcher_;
};

#pragma GCC visibility pop

}  // namespace bulkhead::inline client

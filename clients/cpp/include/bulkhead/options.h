#pragma once

#include <exception>
#include <functional>
#include <stop_token>

#include "bulkhead/types.h"
#include "bulkhead/value.h"

namespace bulkhead::inline client {

using Arguments = Value::Array;

/** Answers a host call later, from any thread. The first answer counts. If all its copies go without one, it fails. */
template <typename T>
struct Reply {
  std::function<void(const T&)> resolve;
  std::function<void(std::exception_ptr)> reject;
};

using HostFunctions = std::map<std::string, std::function<Value(const Arguments&)>>;
using AsyncHostFunctions = std::map<std::string, std::function<void(const Arguments&, Reply<Value>)>>;
/** Sources by name. */
using Modules = std::map<std::string, std::string, std::less<>>;
/** Nothing means that there is no such module. */
using ModuleLoader = std::function<std::optional<std::string>(std::string_view name)>;
using Fetch = std::function<void(const FetchRequest&, Reply<FetchResponse>)>;
/** It must not throw. */
using LogHandler = std::function<void(std::string_view level, std::string_view text)>;

/**
 * The functions run on the thread that is blocked on the sandbox, or else on the runtime's own thread, and never
 * two at once. A sandbox takes none of these from its template.
 */
struct SandboxOptions {
  Limits limits{};
  /** The script sees these two as its global `host`. Those of `asyncHost` give it promises. A dot in a name makes a
   * group. */
  HostFunctions host{};
  AsyncHostFunctions asyncHost{};
  Modules modules{};
  /** It is asked for what is not in `modules`. */
  ModuleLoader loadModule{};
  /** Serves the script's `fetch`. */
  Fetch fetch{};
  LogHandler onLog{};
  Permissions permissions{};
  /** By default the host's own. */
  std::string cwd{};
  Environment env{};
  /** For `bulkhead ps`. */
  std::string name{};
  /** Cancels the spawn, and has no effect after it. */
  std::stop_token stop{};
  /** Runs the script on Node.js itself. A template's sandboxes are of its kind. */
  bool node = false;
  /** What a private folder in memory starts with. That is then the script's current folder. */
  std::optional<Files> files{};
  std::optional<Packages> packages{};
  /** Its event loop turns between calls, calls overlap, and host functions may call back in. */
  bool live = false;
};

/** All but the first two are as for a sandbox, and hold for the set-up alone. */
struct TemplateOptions {
  /** A script or module that is run once. */
  std::string setup{};
  std::string filename{};
  Limits limits{};
  HostFunctions host{};
  AsyncHostFunctions asyncHost{};
  Modules modules{};
  ModuleLoader loadModule{};
  Fetch fetch{};
  LogHandler onLog{};
  Permissions permissions{};
  std::string cwd{};
  Environment env{};
  std::string name{};
  std::stop_token stop{};
  bool node = false;
  std::optional<Files> files{};
  std::optional<Packages> packages{};
};

struct CallOptions {
  Limits limits{};
  /** Takes the call out of the queue, or else interrupts it if it can be, and otherwise stops the sandbox. */
  std::stop_token stop{};
};

struct LoadOptions {
  std::string filename{};
  Limits limits{};
  std::stop_token stop{};
};

struct RunOptions {
  Value::Object globals{};
  std::string filename{};
  Limits limits{};
  std::stop_token stop{};
};

struct ExecOptions {
  /** Its stdin. */
  std::string input{};
  std::vector<std::string> args{};
  std::string filename{};
  /** Here they count for the whole program. */
  Limits limits{};
  Permissions permissions{};
  std::string cwd{};
  Environment env{};
  std::string name{};
  /** Stops it, with the reason `kTerminated`. */
  std::stop_token stop{};
  /** The rest are as for a sandbox. */
  bool node = false;
  std::optional<Files> files{};
  std::optional<Packages> packages{};
  HostFunctions host{};
  AsyncHostFunctions asyncHost{};
  Modules modules{};
  ModuleLoader loadModule{};
  Fetch fetch{};
};

}  // namespace bulkhead::inline client

#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The plain data that goes into and comes out of sandboxes. Text from a script need not be valid UTF-8.
namespace bulkhead::inline client {

/** Turns a limit off. */
inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/** Each that is left out keeps its default, or for a call the sandbox's value. A server's own limits cap them. */
struct Limits {
  /** CPU time of a call. None by default. */
  std::optional<double> cpuMs{};
  /** Wall time of a call, from when it leaves the queue. 30 s by default. */
  std::optional<double> wallMs{};
  /** CPU time without a return to the event loop. None by default. */
  std::optional<double> blockMs{};
  /** For the sandbox's life. 128 by default. */
  std::optional<double> memoryMb{};
  /** Of a call's logs, or of all that a program prints. 1 MB by default. */
  std::optional<double> outputBytes{};
  /** Of one value, in either direction. 16 MB by default. */
  std::optional<double> valueBytes{};
  /** Host calls in flight, for the sandbox's life; more wait. 64 by default. */
  std::optional<double> hostCalls{};
  /** The sandbox and its live workers, for its life. 64 by default. */
  std::optional<double> contexts{};
  /** The call stack, for the sandbox's life. It counts towards `memoryMb`. 1 by default. */
  std::optional<double> stackMb{};
};

/** What is not listed is denied. Paths start from `cwd`. */
struct Permissions {
  std::vector<std::string> read{};
  std::vector<std::string> write{};
  std::vector<std::string> net{};
  std::vector<std::string> listen{};
  std::vector<std::string> env{};
  std::vector<std::string> imports{};
};

using Environment = std::map<std::string, std::string>;

/** Contents by name. A name may have folders in it. */
using Files = std::map<std::string, std::string>;

/** The npm packages that a script may import. For them, their own dependencies can be imported too. */
struct Packages {
  /** A folder that has a `node_modules`. */
  std::string from{};
  std::vector<std::string> allow{};
};

struct StartOptions {
  /** The `bulkhead` program. By default $BULKHEAD_PROGRAM, the one that came with this library, or one on PATH. */
  std::string program{};
  /** Sandboxes and programs that live at once. More wait their turn. */
  std::optional<uint32_t> maxSandboxes{};
  /** How many may wait. One more fails as `overloaded`. */
  std::optional<uint32_t> maxQueue{};
};

enum class Reason : uint8_t {
  kCompleted,
  kError,
  kTerminated,
  kCpu,
  kTimeout,
  kBlocked,
  kMemory,
  kOutput,
  kViolation,
  kCrashed,
  kOverloaded,
};

/** "completed", "error" and so on. */
[[gnu::visibility("default")]] std::string_view toString(Reason reason);

/** Over a sandbox's whole life, with its workers. */
struct Usage {
  double cpuMs = 0;
  double wallMs = 0;
  uint64_t peakBytes = 0;
};

struct Outcome : Usage {
  Reason reason = Reason::kCompleted;
};

struct ExecResult : Outcome {
  int exitCode = 0;
  /** The uncaught error, or what stopped the program. Empty if there was neither. */
  std::string error{};
  /** Its stdout and stderr, whose names are macros. */
  std::string out{};
  std::string err{};
  /** What its private folder has at its end, if it was given one. */
  std::optional<Files> files{};
};

/** Of one runtime. */
struct Stats {
  /** Sandboxes and programs that live, and those that wait their turn. */
  uint64_t sandboxes = 0;
  uint64_t queued = 0;
  /** All calls so far, and those of them that have yet to end. */
  uint64_t calls = 0;
  uint64_t openCalls = 0;
  /** How often so far a sandbox or program was stopped or refused, or a call interrupted, for each reason. */
  std::map<Reason, uint64_t> stops{};
  /** Of all its sandboxes, templates and programs, as last measured. */
  uint64_t memoryBytes = 0;
};

struct Log {
  /** log, info, debug, warn or error. */
  std::string level;
  std::string text;

  bool operator==(const Log&) const = default;
};

using Headers = std::vector<std::pair<std::string, std::string>>;

/** One HTTP exchange. The script follows redirects itself, with a request for each. */
struct FetchRequest {
  std::string method{};
  std::string url{};
  Headers headers{};
  std::optional<std::string> body{};
};

struct FetchResponse {
  int status = 200;
  std::string statusText{};
  Headers headers{};
  std::optional<std::string> body{};
  /** In place of `body`: gives the next chunk whenever the script wants one, and nothing at the end. */
  std::function<std::optional<std::string>()> nextChunk{};
};

}  // namespace bulkhead::inline client

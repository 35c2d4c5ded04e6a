#pragma once

#include <filesystem>
#include <span>
#include <variant>
#include <vector>

#include "ipc/fork/protocol.h"
#include "supervisor/base/limits.h"
#include "supervisor/services/grants/permissions.h"

namespace bulkhead {

/** The exit status when nothing ran. */
constexpr int kNothingRan = 2;

/** `--inspect` or `--inspect-brk`. */
struct InspectOption {
  /** On loopback. Zero is any free one. */
  uint16_t port;
  /** Whether scripts wait for a debugger, and pause at their first line. */
  bool breaks;
};

struct RunCommand {
  /** As the user wrote them. "-" is stdin. */
  std::vector<std::string> files;
  std::vector<std::string> snippets;
  std::vector<std::string> args;
  Limits limits;
  /** Unset for the default. */
  std::optional<size_t> jobs;
  /** Unset for the default, which depends on the script. */
  std::optional<std::vector<std::filesystem::path>> imports;
  /** All but `imports`. */
  Permissions grants;
  ipc::Kind kind = ipc::Kind::kWeb;
  bool sameOrigin = false;
  bool allowsOwn = false;
  bool allowsTerminal = false;
  bool captures = false;
  /** The `--report` file, if any. "-" is stdout. */
  std::string report;
  /** The `--stdin` files. */
  std::vector<std::string> inputs;
  /** The `--trace` file, if any. */
  std::string trace;
  std::optional<InspectOption> inspect;

  size_t scriptCount() const { return files.size() + snippets.size(); }
  /** Each script runs once for each input. */
  size_t tabCount() const { return scriptCount() * std::max<size_t>(inputs.size(), 1); }
};

constexpr size_t kDefaultSandboxes = 2048;

struct ServeCommand {
  /** Of these, only the limits, grants, `imports` and `jobs` are used: as the most that a client gets. */
  RunCommand caps;
  size_t maxQueue = 16384;
  /** Empty for the default. */
  std::string socket;
  /** `bulkhead host`, which a client library starts for its one host program. */
  bool isPrivate = false;
};

struct DoctorCommand {};

struct TopCommand {
  std::string filter;
};

struct PsCommand {
  /** Empty for all. */
  std::vector<std::string> ids;
  bool asJson = false;
  bool withStacks = false;
};

struct KillCommand {
  std::vector<std::string> ids;
};

/** Help or an error has been printed. */
struct Exit {
  int status;
};

using Command = std::variant<RunCommand, ServeCommand, DoctorCommand, TopCommand, PsCommand, KillCommand, Exit>;

/** `arguments` are without the program's name. */
Command parseCommandLine(std::vector<std::string> arguments);

/** Prints "bulkhead: MESSAGE" on stderr, before there is a Printer. */
void complain(std::string_view message);

}  // namespace bulkhead

#include "supervisor/front/cli/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "ipc/base/bytes.h"
#include "supervisor/base/terminal.h"
#include "supervisor/front/cli/grants.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr uint16_t kDefaultInspectPort = 9229;

constexpr const char* kRunFooter = R"(Each limit also takes `off`. What follows `--` is the scripts' process.argv.

Examples:
  bulkhead run main.js
  bulkhead run --cpu 500ms --memory 64M --report report.jsonl submissions/*.js
  bulkhead run -e 'console.log(process.argv.slice(2))' -- one two

Exit status (with several tabs, the highest):
  0  completed
  1  an uncaught error; a lone tab's own exit code passes through
  2  nothing ran: bad usage, a missing script, no way to seal
  3  stopped by a limit, or crashed)";

constexpr const char* kServeFooter =
    R"(Host programs of this user join it with connect(). Its limits and grants are the most that they get.
A sandbox is a tab whose times and output count for each call. Each limit also takes `off`.)";

size_t parseCount(std::string_view text) {
  size_t count = 0;
  const char* end = std::to_address(text.end());
  if (std::from_chars(std::to_address(text.begin()), end, count).ptr != end || count == 0 || count > 1'000'000'000) {
    throw std::invalid_argument("a whole number above zero");
  }
  return count;
}

int64_t parseMemory(std::string_view text) {
  const int64_t bytes = parseSize(text);
  if (bytes < kSmallestMemory) throw std::invalid_argument("at least 4M");
  return bytes;
}

int64_t parseLimit(const ipc::LimitInfo& info, std::string_view text) {
  if (info.unit == ipc::Unit::kMs) return parseDuration(text).count();
  if (info.unit == ipc::Unit::kCount) return static_cast<int64_t>(parseCount(text));
  return info.limit == Limit::kMemory ? parseMemory(text) : parseSize(text);
}

/** `assign` gets nothing for `off`, and throws std::invalid_argument with what it expects. */
void addLimit(CLI::App& app, const std::string& name, const char* type, const char* help,
              const std::function<void(std::optional<std::string_view>)>& assign) {
  const auto check = [name, assign](const std::string& text) {
    try {
      assign(text == "off" ? std::nullopt : std::optional<std::string_view>(text));
    } catch (const std::invalid_argument& expected) {
      throw CLI::ValidationError(fmt::format("{} takes {}, or off, not \"{}\"", name, expected.what(), text));
    }
  };
  app.add_option_function<std::string>(name, check, help)->type_name(type)->take_last()->group("Limits");
}

void addJobs(CLI::App& app, RunCommand& command, const char* help) {
  addLimit(app, "--jobs", "N", help, [&command](auto text) { command.jobs = text ? parseCount(*text) : SIZE_MAX; });
}

void addImports(const std::vector<std::string>& names, RunCommand& command) {
  command.imports.emplace();
  for (const std::string& name : names) {
    if (name == "none") continue;
    std::error_code error;
    command.imports->push_back(fs::canonical(name, error));
    if (error || !fs::is_directory(command.imports->back())) {
      throw CLI::ValidationError(fmt::format("--imports takes folders or none, and \"{}\" is not a folder", name));
    }
  }
}

/** As a flag, whose value follows only an `=`, so that it never takes a script's name. */
void addInspect(CLI::App& run, const std::string& name, bool breaks, RunCommand& command, const char* help) {
  const auto assign = [name, breaks, &command](const std::string& text) {
    uint16_t port = kDefaultInspectPort;
    const char* end = std::to_address(text.end());
    const bool isBare = text == "true";
    if (!isBare && std::from_chars(text.data(), end, port) != std::from_chars_result{end, std::errc()}) {
      throw CLI::ValidationError(fmt::format("takes a port of 127.0.0.1, or 0 for any free one, not \"{}\"", text));
    }
    command.inspect = {.port = port, .breaks = breaks};
  };
  run.add_flag(name)->description(help)->option_text("[=PORT]")->each(assign)->group("Debugging");
}

void addImportsOption(CLI::App& app, RunCommand& command, const char* help) {
  app.add_option_function<std::vector<std::string>>(
         "--imports", [&](const auto& names) { addImports(names, command); }, help)
      ->type_name("PATH,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void describeGrantsAndLimits(CLI::App& app, RunCommand& command) {
  // Only for the help: `takeGrants` has taken them before CLI11 looks.
  for (const GrantOption& grant : kGrantOptions) {
    app.add_flag(grant.name)->description(grant.help)->option_text(grant.value)->group("Grants");
  }

  ipc::LimitValues defaults{};
  std::ranges::transform(ipc::kLimits, defaults.begin(), &ipc::LimitInfo::commandDefault);
  command.limits = Limits::of(defaults);
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    if (*info.option == '\0') continue;
    const char* type = info.unit == ipc::Unit::kMs ? "TIME" : "SIZE";
    addLimit(app, info.option, info.unit == ipc::Unit::kCount ? "N" : type, info.help, [&info, &command](auto text) {
      command.limits.set(info.limit, text ? std::optional(parseLimit(info, *text)) : std::nullopt);
    });
  }
}

void describePlaces(CLI::App& app, ServeCommand& command) {
  addJobs(app, command.caps, "Sandboxes and programs that live at once (default: 2048)");
  app.add_option("--max-queue", command.maxQueue, "How many more may wait for a place (default: 16384)")
      ->type_name("N")
      ->check(CLI::Range(size_t{0}, size_t{1'000'000'000}).description(""))
      ->group("Limits");
}

void describeServe(CLI::App& serve, ServeCommand& command) {
  serve.footer(kServeFooter);
  serve.add_option("--socket", command.socket, "Where to listen (default: /tmp/bulkhead-UID/serve.sock)")
      ->type_name("PATH");
  addImportsOption(serve, command.caps, "Folders that a client may let code be imported from (default: none)");
  describeGrantsAndLimits(serve, command.caps);
  describePlaces(serve, command);
}

void describeRun(CLI::App& run, RunCommand& command) {
  run.usage("Usage: bulkhead run [OPTIONS] SCRIPT... [-- ARG...]")->footer(kRunFooter);
  run.add_option("SCRIPT", command.files, "A .js, .mjs, .cjs or .ts file, or - for stdin")->type_name("");
  // Not as a list, which CLI11 would split if the code were in square brackets.
  run.add_option_function<std::string>(
         "-e", [&](const std::string& code) { command.snippets.push_back(code); }, "Run CODE as one more script")
      ->type_name("CODE")
      ->trigger_on_parse();
  addImportsOption(run, command, "Folders that code may be imported from, or none (default: the script's folder)");
  run.add_flag_callback(
      "--node", [&command] { command.kind = ipc::Kind::kNode; },
      "Run the scripts on Node.js itself, with all its modules");
  run.add_flag("--same-origin", command.sameOrigin, "Let the tabs hear each other's BroadcastChannel");
  run.add_option("--stdin", command.input, "Give each tab its own copy of FILE as stdin (default: ours)")
      ->type_name("FILE");
  run.add_option("--report", command.report, "Write one JSON line for each tab, as it ends")->type_name("FILE");

  run.add_option("--trace", command.trace, "Write a trace of all event loops, which Perfetto opens")
      ->type_name("FILE")
      ->group("Debugging");
  addInspect(run, "--inspect", false, command, "Let DevTools or VS Code attach, on 127.0.0.1 (default: 9229)");
  addInspect(run, "--inspect-brk", true, command, "The same, and wait for them before the first line");

  describeGrantsAndLimits(run, command);
  addJobs(run, command, "Tabs that run at once (default: 256)");
}

void describeTop(CLI::App& top, TopCommand& command) {
  top.footer("Its keys are on its last line. Without a terminal it prints what `bulkhead ps` does.");
  top.add_option("FILTER", command.filter, "Show only contexts with this in their name or ID")->type_name("");
}

void describePs(CLI::App& ps, PsCommand& command) {
  CLI::Option* ids = ps.add_option("ID", command.ids, "List only these")->type_name("");
  ps.add_flag("--json", command.asJson, "Print an array of objects");
  ps.add_flag("--stack", command.withStacks, "Show where each one's script is now")->needs(ids);
}

void describeKill(CLI::App& kill, KillCommand& command) {
  kill.add_option("ID", command.ids, "A tab or worker, as `bulkhead ps` shows it")->type_name("")->required();
}

/** CLI11 cannot tell `--allow-read main.js` from `--allow-read=main.js`, nor `--allow-net=` from `--allow-net`. */
void takeGrants(std::vector<std::string>& arguments, Permissions& grants) try {
  std::erase_if(arguments, [&](const std::string& argument) { return takeGrant(argument, grants); });
} catch (const std::invalid_argument& complaint) {
  throw CLI::ValidationError(complaint.what());
}

/** A `#!/usr/bin/env bulkhead` line starts us with the script's path, and then its arguments. */
bool isShebang(const std::vector<std::string>& arguments) {
  std::error_code ignored;
  return !arguments.empty() && arguments[0].contains('/') && fs::is_regular_file(arguments[0], ignored);
}

/** A limit or a grant among the script's arguments would have no effect, and nothing would say so. */
void refuseOwnOptions(const CLI::App& run, const std::string& script, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    if (argument == "--") return;
    const std::string name = argument.substr(0, argument.find('='));
    const CLI::Option* option = name.starts_with("--") ? run.get_option_no_throw(name) : nullptr;
    if (option == nullptr) continue;
    if (option->get_group() != "Limits" && option->get_group() != "Grants" && name != "--imports") continue;
    throw CLI::ValidationError(
        fmt::format("{0} after the script's name would go to the script. Write `bulkhead run {0} ... {1}` to use it, "
                    "or put `--` before it to pass it on",
                    name, script));
  }
}

}  // namespace

Command parseCommandLine(std::vector<std::string> arguments) {
  RunCommand command;
  std::vector<std::string> afterShebang;
  if (isShebang(arguments)) {
    command.args = afterShebang = {arguments.begin() + 1, arguments.end()};
    if (!command.args.empty() && command.args[0] == "--") command.args.erase(command.args.begin());
    arguments = {"run", arguments[0]};
  } else if (const auto dashes = std::ranges::find(arguments, "--"); dashes != arguments.end()) {
    command.args.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }

  CLI::App app("Runs JavaScript that nobody vouches for, each tab and worker in its own sealed process.", "bulkhead");
  app.require_subcommand(0, 1)->footer("`bulkhead run --help` lists the options and limits.");
  app.set_version_flag("--version", "bulkhead " BULKHEAD_VERSION);
  app.get_formatter()->enable_footer_formatting(false);
  CLI::App& run = *app.add_subcommand("run", "Run each script as a tab");
  describeRun(run, command);
  ServeCommand serve;
  describeServe(*app.add_subcommand("serve", "Be the supervisor that host programs share"), serve);
  ServeCommand host;
  host.isPrivate = true;
  describePlaces(*app.add_subcommand("host")->group(""), host);
  TopCommand top;
  describeTop(*app.add_subcommand("top", "Watch the tabs and workers of all this user's supervisors"), top);
  PsCommand ps;
  describePs(*app.add_subcommand("ps", "List them"), ps);
  KillCommand kill;
  describeKill(*app.add_subcommand("kill", "Stop some of them"), kill);
  const CLI::App& doctor = *app.add_subcommand("doctor", "Try each layer of confinement, and say which work here");

  const bool isRun = !arguments.empty() && arguments[0] == "run";
  try {
    if (!afterShebang.empty()) refuseOwnOptions(run, arguments[1], afterShebang);
    if (isRun) takeGrants(arguments, command.grants);
    if (!arguments.empty() && arguments[0] == "serve") takeGrants(arguments, serve.caps.grants);
    std::ranges::reverse(arguments);
    app.parse(arguments);
    if (app.got_subcommand("serve")) return serve;
    if (app.got_subcommand("host")) return host;
    if (doctor.parsed()) return DoctorCommand{};
    if (app.got_subcommand("top")) return top;
    if (app.got_subcommand("ps")) return ps;
    if (app.got_subcommand("kill")) return kill;
    if (!run.parsed()) throw CLI::ValidationError("name a command, as in `bulkhead run main.js`");
    if (command.files.empty() && command.snippets.empty()) {
      throw CLI::ValidationError("name a script to run, or give code with -e or on stdin with -");
    }
    return command;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return Exit{app.exit(error)};
    std::string subcommand = isRun ? "run " : "";
    for (const CLI::App* parsed : app.get_subcommands()) subcommand = parsed->get_name() + ' ';
    complain(fmt::format("{}\nSee `bulkhead {}--help`.", error.what(), subcommand));
    return Exit{kNothingRan};
  }
}

void complain(std::string_view message) {
  const std::string line = fmt::format("bulkhead: {}\n", message);
  std::fputs((isatty(STDERR_FILENO) != 0 ? escapeForTerminal(line) : line).c_str(), stderr);
}

}  // namespace bulkhead

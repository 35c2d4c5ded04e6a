#include "supervisor/front/cli/options.h"

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "ipc/base/bytes.h"
#include "supervisor/base/terminal.h"
#include "supervisor/front/cli/advice.h"
#include "supervisor/front/cli/grants.h"
#include "supervisor/front/cli/help.h"
#include "supervisor/front/cli/shorthand.h"
#include "supervisor/process/stack_size.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr uint16_t kDefaultInspectPort = 9229;

/** The default of `--max-output` under `--capture`. */
constexpr int64_t kMostCaptured = 64 * kMiB;

constexpr const char* kMainUsage = R"(bulkhead [run] [OPTIONS] SCRIPT... [-- ARG...]
       bulkhead COMMAND [OPTIONS])";

constexpr const char* kMainFooter = R"(Examples:
  bulkhead main.js
  bulkhead --cpu 1s --memory 64M -e 'console.log(6 * 7)'

`bulkhead help run` lists the options, grants and limits.)";

constexpr const char* kRunFooter = R"(Each limit also takes `off`. What follows `--` is the scripts' process.argv.

Examples:
  bulkhead run --allow-read=data main.js
  bulkhead run --cpu 1s --memory 64M --capture --stdin tests/*.in class/*.js
  bulkhead run -e 'console.log(process.argv.slice(2))' -- one two

Exit status (with several tabs, the highest):
  0  completed
  1  an uncaught error; a lone tab's own exit code passes through
  2  nothing ran: bad usage, a missing script, no way to seal
  3  stopped by a limit, or crashed)";

constexpr const char* kServeFooter =
    R"(Host programs of this user join it with connect(). Its limits and grants are the
most that they get. A sandbox is a tab whose times and output count for each
call. Each limit also takes `off`.)";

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

int64_t parseStack(std::string_view text) {
  const int64_t bytes = parseSize(text);
  if (const std::string expected = expectedOfStack(bytes); !expected.empty()) throw std::invalid_argument(expected);
  return bytes;
}

int64_t parseLimit(const ipc::LimitInfo& info, std::string_view text) {
  if (info.unit == ipc::Unit::kMs) return parseDuration(text).count();
  if (info.unit == ipc::Unit::kCount) return static_cast<int64_t>(parseCount(text));
  if (info.limit == Limit::kStack) return parseStack(text);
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
  // Its limit on memory bounds a stack too.
  command.caps.limits.set(Limit::kStack, std::nullopt);
  serve.get_option("--stack")->description("The call stack of each context (default: what a client asks for)");
  describePlaces(serve, command);
}

void describeRun(CLI::App& run, RunCommand& command) {
  run.usage("bulkhead run [OPTIONS] SCRIPT... [-- ARG...]")->footer(kRunFooter);
  run.add_option("SCRIPT", command.files, "A .js, .mjs, .cjs or .ts file, or - for stdin")->type_name("");
  // Not as a list, which CLI11 would split if the code were in square brackets.
  run.add_option_function<std::string>(
         "-e,--eval", [&](const std::string& code) { command.snippets.push_back(code); }, "Run CODE as one more script")
      ->type_name("CODE")
      ->trigger_on_parse();
  addImportsOption(run, command, "Folders that code may be imported from, or none (default: the script's folder)");
  run.add_flag_callback(
      "--node", [&command] { command.kind = ipc::Kind::kNode; },
      "Run the scripts on Node.js itself, with all its modules");
  run.add_flag("--same-origin", command.sameOrigin, "Let the tabs share broadcasts, locks and shared workers");
  run.add_option_function<std::string>(
         "--stdin", [&](const std::string& file) { command.inputs.push_back(file); },
         "Run each script once for each FILE, with that as its stdin (default: once, with ours)")
      ->type_name("FILE...")
      ->trigger_on_parse();
  run.add_option("--report", command.report, "Write one JSON line for each tab, as it ends; - is stdout")
      ->type_name("FILE")
      ->take_last();
  run.add_flag("--capture", command.captures,
               "Put what each tab prints into its line of the report, which goes to stdout unless --report is given");

  describeGrantsAndLimits(run, command);
  run.add_flag("--allow-own", command.allowsOwn, "Let each tab read its own script's folder")->group("Grants");
  run.add_flag("--allow-terminal", command.allowsTerminal,
               "Let a lone tab know the terminal's size and move its cursor")
      ->group("Grants");
  addJobs(run, command, "Tabs that run at once (default: 256)");

  run.add_option("--trace", command.trace, "Record all event loops: a page for NAME.html, else JSON for Perfetto")
      ->type_name("FILE")
      ->group("Debugging");
  addInspect(run, "--inspect", false, command, "Let DevTools or VS Code attach, on 127.0.0.1 (default: 9229)");
  addInspect(run, "--inspect-brk", true, command, "The same, and wait for them before the first line");
}

/** Checks the options that depend on each other, and fills in what follows from them. */
void completeRun(const CLI::App& run, RunCommand& command) {
  if (command.scriptCount() == 0) {
    throw CLI::ValidationError(
        command.inputs.empty() ? "name a script to run, or give code with -e or on stdin with -"
                               : fmt::format("name a script to run: {} is the FILE of --stdin", command.inputs.back()));
  }
  if (command.allowsTerminal && (command.tabCount() > 1 || command.captures)) {
    throw CLI::ValidationError("--allow-terminal is for one script with one input, and without --capture");
  }
  if (!command.captures) return;
  if (command.report.empty()) command.report = "-";
  if (run.count("--max-output") == 0) command.limits.set(Limit::kOutput, kMostCaptured);
}

void describeTop(CLI::App& top, TopCommand& command) {
  top.footer("Its keys are on its last line. Without a terminal it prints what `ps` does.");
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
void takeGrants(std::vector<std::string>& arguments, Permissions& grants) {
  refuseDetachedValues(arguments);
  std::erase_if(arguments, [&](const std::string& argument) { return takeGrant(argument, grants); });
}

/** A limit or a grant among the script's arguments would have no effect, and nothing would say so. */
void refuseOwnOptions(const CLI::App& run, const std::string& script, const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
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

/** Such as "-e, --eval CODE" or "--allow-read[=PATH,...]". */
std::string formOf(const CLI::Option& option) {
  if (option.get_positional()) return option.get_name() + (option.get_items_expected_max() > 1 ? "..." : "");
  std::string form = option.get_snames().empty() ? "" : fmt::format("-{}, ", option.get_snames().front());
  form += option.get_name() + option.get_option_text();
  return option.get_items_expected_max() > 0 ? form + ' ' + option.get_type_name() : form;
}

bool isListed(const CLI::App* command) { return !command->get_group().empty(); }

std::string formatHelp(const CLI::App* app, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
  HelpPage page{.usage = app->get_usage(), .summary = app->get_description(), .footer = app->get_footer()};
  for (const CLI::App* command : app->get_subcommands(isListed)) {
    page.entries.push_back({.section = "Commands", .form = command->get_name(), .meaning = command->get_description()});
  }
  std::string usage = fmt::format("bulkhead {} [OPTIONS]", app->get_name());
  for (const CLI::Option* option : app->get_options([](const CLI::Option* it) { return it->get_positional(); })) {
    page.entries.push_back({.section = "Arguments", .form = formOf(*option), .meaning = option->get_description()});
    usage += option->get_required() ? ' ' + formOf(*option) : fmt::format(" [{}]", formOf(*option));
  }
  for (const CLI::Option* option : app->get_options([](const CLI::Option* it) { return it->nonpositional(); })) {
    const std::string section = option->get_group() == "OPTIONS" ? "Options" : option->get_group();
    page.entries.push_back({.section = section, .form = formOf(*option), .meaning = option->get_description()});
  }
  if (page.usage.empty()) page.usage = usage;
  return page.toText();
}

void refuseLeftovers(const CLI::App& command) {
  const std::vector<std::string> leftovers = command.remaining();
  if (leftovers.empty()) return;
  std::vector<std::string> options;
  for (const CLI::Option* option : command.get_options()) options.push_back(option->get_name());
  throw CLI::ValidationError(explainUnknownOption(leftovers.front(), options, command.get_name() == "run"));
}

/** CLI11 would take the next option or script for a value that is missing, and has no plain words for the rest. */
void checkValues(const CLI::App& command, const std::vector<std::string>& words) {
  const auto nameIn = [](const std::string& word) { return word.substr(0, word.find('=')); };
  const auto optionIn = [&](const std::string& word) {
    return word.starts_with('-') ? command.get_option_no_throw(nameIn(word)) : nullptr;
  };
  for (size_t i = 0; i < words.size(); i++) {
    const CLI::Option* option = optionIn(words[i]);
    if (option == nullptr) continue;
    const std::string name = nameIn(words[i]);
    const std::string attached = words[i].substr(name.size());
    if (option->get_items_expected_max() == 0) {
      if (attached.empty() || attached == "=true" || attached == "=false" || !option->get_option_text().empty())
        continue;
      throw CLI::ValidationError(name + " takes no value");
    }
    if (attached.empty()) i++;
    if (attached.empty() ? i == words.size() || optionIn(words[i]) != nullptr : attached == "=") {
      throw CLI::ValidationError(fmt::format("{0} needs a value: {0} {1}", name, option->get_type_name()));
    }
  }
}

}  // namespace

Command parseCommandLine(std::vector<std::string> arguments) {
  CLI::App app("Runs JavaScript that nobody vouches for, each tab and worker in its own sealed process", "bulkhead");
  // The commands inherit these.
  app.allow_extras()->formatter_fn(formatHelp);
  app.set_help_flag("-h,--help", "Print this help");
  RunCommand command;
  CLI::App& run =
      *app.add_subcommand("run", "Run each script as a tab: a sealed process with its own grants and limits");
  describeRun(run, command);
  ServeCommand serve;
  describeServe(*app.add_subcommand("serve", "Be the supervisor that host programs share"), serve);
  ServeCommand host;
  host.isPrivate = true;
  describePlaces(*app.add_subcommand("host")->group(""), host);
  TopCommand top;
  describeTop(*app.add_subcommand("top", "Watch the tabs and workers of all this user's supervisors"), top);
  PsCommand ps;
  describePs(*app.add_subcommand("ps", "List those tabs and workers"), ps);
  KillCommand kill;
  describeKill(*app.add_subcommand("kill", "Stop tabs or workers"), kill);
  const CLI::App& doctor = *app.add_subcommand("doctor", "Try each layer of confinement, and say which work here");
  app.require_subcommand(0, 1)->usage(kMainUsage)->footer(kMainFooter);
  app.set_version_flag("-v,--version", "bulkhead " BULKHEAD_VERSION, "Print the version");

  std::vector<std::string> commands;
  for (const CLI::App* each : std::as_const(app).get_subcommands(isListed)) commands.push_back(each->get_name());
  const CLI::App* chosen = nullptr;
  const auto refuse = [&chosen](const std::exception& error) {
    complain(
        fmt::format("{}\nSee `bulkhead {}--help`.", error.what(), chosen != nullptr ? chosen->get_name() + ' ' : ""));
    return Exit{kNothingRan};
  };
  try {
    auto [own, args, unmarked] = spellOut(std::move(arguments), commands);
    if (own.empty()) throw CLI::ValidationError("name a command or a script, as in `bulkhead run main.js`");
    command.args = std::move(args);
    chosen = app.get_subcommand_no_throw(own[0]);
    if (!unmarked.empty()) refuseOwnOptions(run, own[1], unmarked);
    if (chosen != nullptr) checkValues(*chosen, own);
    if (own[0] == "run" || own[0] == "serve") takeGrants(own, chosen == &run ? command.grants : serve.caps.grants);
    std::ranges::reverse(own);
    app.parse(own);
    if (chosen != nullptr) refuseLeftovers(*chosen);
    refuseLeftovers(app);
    if (app.got_subcommand("serve")) return serve;
    if (app.got_subcommand("host")) return host;
    if (doctor.parsed()) return DoctorCommand{};
    if (app.got_subcommand("top")) return top;
    if (app.got_subcommand("ps")) return ps;
    if (app.got_subcommand("kill")) return kill;
    completeRun(run, command);
    return command;
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? Exit{app.exit(error)} : refuse(error);
  } catch (const std::invalid_argument& error) {
    return refuse(error);
  }
}

void complain(std::string_view message) {
  const std::string line = fmt::format("bulkhead: {}\n", message);
  std::fputs((isatty(STDERR_FILENO) != 0 ? escapeForTerminal(line) : line).c_str(), stderr);
}

}  // namespace bulkhead

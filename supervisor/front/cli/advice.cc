#include "supervisor/front/cli/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "supervisor/services/grants/file_ending.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

/** The names that other programs have for a thing, with spaces between them, and what to use here. */
struct Habit {
  std::string_view names;
  std::string_view advice;
};

constexpr auto kOptionHabits = std::to_array<Habit>({
    {"-A --allow-all", "Grants are given one by one, such as --allow-read and --allow-net."},
    {"--allow-fs-read", "Did you mean --allow-read?"},
    {"--allow-fs-write", "Did you mean --allow-write?"},
    {"--allow-run --allow-child-process --allow-ffi --allow-addons",
     "No script can start a program or load an add-on."},
    {"--env --env-file", "--allow-env=NAME,... passes variables of this shell on."},
    {"--input -i", "Did you mean --stdin?"},
    {"--json", "`--report -` prints how each script ended as JSON."},
    {"--max-old-space-size --max-memory --mem -m", "Did you mean --memory? It takes a size such as 64M."},
    {"--time --time-limit -t", "--cpu limits CPU time, and --timeout wall time."},
    {"--stack-size", "Did you mean --stack? It takes a size such as 64M."},
    {"-j --parallel", "Did you mean --jobs?"},
    {"-p --print", "To print a value, write -e 'console.log(VALUE)'."},
});

constexpr auto kCommandHabits = std::to_array<Habit>({
    {"eval exec", "To run code, write `bulkhead -e CODE`."},
    {"list ls status", "Did you mean `bulkhead ps`?"},
    {"stop", "Did you mean `bulkhead kill`?"},
    {"install add", "Install packages with npm. A script finds the node_modules at or above it."},
});

std::string_view adviceFor(std::string_view name, std::span<const Habit> habits) {
  const auto isName = [name](auto one) { return std::string_view(one) == name; };
  const auto found = std::ranges::find_if(
      habits, [&](const Habit& habit) { return std::ranges::any_of(std::views::split(habit.names, ' '), isName); });
  return found != habits.end() ? found->advice : "";
}

/** Levenshtein's: how many letters must be added, dropped or changed. */
size_t distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); i++) {
      const size_t changed = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/** Empty unless one is near enough to have been meant. */
std::string_view nearest(std::string_view word, std::span<const std::string> names) {
  const auto away = [word](const std::string& name) {
    return std::min(distance(word, name), std::ranges::is_permutation(word, name) ? 1 : SIZE_MAX);
  };
  const auto best = std::ranges::min_element(names, {}, away);
  return best != names.end() && away(*best) <= std::min<size_t>(word.size() / 2, 2) ? std::string_view(*best) : "";
}

bool isFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/** A script that `name` is short for: the same with an ending, or the main file of that folder. */
std::string scriptBehind(const std::string& name) {
  for (const fs::path& stem : {fs::path(name), fs::path(name) / "main", fs::path(name) / "index"}) {
    for (const char* ending : {".js", ".mjs", ".cjs", ".ts"}) {
      if (isFile(stem.native() + ending)) return stem.native() + ending;
    }
  }
  return "";
}

}  // namespace

std::string explainUnknownCommand(const std::string& word, std::span<const std::string> commands) {
  std::string advice(adviceFor(word, kCommandHabits));
  if (const auto meant = nearest(word, commands); advice.empty() && !meant.empty()) {
    advice = fmt::format("Did you mean `bulkhead {}`?", meant);
  }
  if (const std::string script = scriptBehind(word); !script.empty()) advice = fmt::format("Did you mean {}?", script);
  return fmt::format("there is no command or file named {}{}{}", word, advice.empty() ? "" : ". ", advice);
}

std::string explainUnknownOption(const std::string& word, std::span<const std::string> options, bool runsScripts) {
  if (!word.starts_with('-')) return fmt::format("{} is one argument too many", word);
  const std::string name = word.substr(0, word.find('='));
  std::string advice(runsScripts ? adviceFor(name, kOptionHabits) : "");
  if (const auto meant = nearest(name, options); advice.empty() && name.size() > 2 && !meant.empty()) {
    advice = fmt::format("Did you mean {}?", meant);
  }
  if (advice.empty() && runsScripts) advice = "If it is for the script, put `--` before it.";
  return fmt::format("there is no option {}{}{}", name, advice.empty() ? "" : ". ", advice);
}

std::string adviseOnUnreadable(const std::string& name, bool followsScript) {
  if (name.starts_with("\u2013") || name.starts_with("\u2014")) return "An option starts with two plain hyphens: --.";
  if (followsScript && !hasCodeEnding(name)) return "If it is an argument for the script, put `--` before it.";
  if (const std::string script = scriptBehind(name); !script.empty()) return fmt::format("Did you mean {}?", script);
  if (name.contains("://")) return "A script is named by its path, not by a URL.";
  if (name == "run") return "Options come after the command: `bulkhead run OPTIONS SCRIPT`.";
  if (name.contains('(') && !hasCodeEnding(name)) return "To run code, put -e before it.";
  return name.contains('*') ? "No file matches that pattern, or it is in quotes." : "";
}

std::string warnOfData(std::span<const std::string> scripts) {
  const auto isData = [](const std::string& name) { return !hasCodeEnding(name) && !endingOf(name).empty(); };
  const auto data = std::ranges::find_if(scripts, isData);
  if (data == scripts.end() || std::ranges::none_of(scripts, hasCodeEnding)) return "";
  return fmt::format("{} is run as a script too. An input goes after --stdin, and an argument after `--`.", *data);
}

}  // namespace bulkhead

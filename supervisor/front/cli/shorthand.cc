#include "supervisor/front/cli/shorthand.h"

#include <algorithm>
#include <fstream>
#include <optional>

#include "supervisor/front/cli/advice.h"
#include "supervisor/services/grants/file_ending.h"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

bool isFile(const std::string& name) {
  std::error_code ignored;
  return fs::is_regular_file(name, ignored);
}

bool hasOurShebang(const std::string& script) {
  // As much as the kernel reads.
  std::array<char, 256> start{};
  std::ifstream(script).get(start.data(), start.size());
  const std::string_view line = start.data();
  return line.starts_with("#!") && line.contains("bulkhead");
}

/** A `#!/usr/bin/env bulkhead` line starts us with the script's path, and then its arguments. */
bool isProgram(const std::vector<std::string>& arguments) {
  if (!arguments[0].contains('/') || !isFile(arguments[0])) return false;
  const bool namesSeveral = arguments.size() > 1 && hasCodeEnding(arguments[1]) && isFile(arguments[1]);
  return !namesSeveral || hasOurShebang(arguments[0]);
}

/** Whether one pattern, such as that for all of a folder's `.in` files, may have given both. */
bool areAlike(const fs::path& first, const fs::path& other) {
  if (other.native().starts_with('-') || hasCodeEnding(other) || endingOf(first) != endingOf(other)) return false;
  return first.has_extension() || (first.has_parent_path() && first.parent_path() == other.parent_path());
}

/** A shell makes `--stdin 1.in 2.in` of a pattern. Each of those gets its own `--stdin`. */
std::vector<std::string> repeatStdin(const std::vector<std::string>& words) {
  std::vector<std::string> spelled;
  std::optional<std::string> input;
  for (size_t i = 0; i < words.size(); i++) {
    if (i > 0 && words[i - 1] == "--stdin") {
      input = words[i];
    } else if (words[i].starts_with("--stdin=")) {
      input = words[i].substr(words[i].find('=') + 1);
    } else if (input && areAlike(*input, words[i])) {
      spelled.emplace_back("--stdin");
    } else {
      input.reset();
    }
    spelled.push_back(words[i]);
  }
  return spelled;
}

/** Makes the first word one that the parser knows. */
void nameCommand(std::vector<std::string>& words, std::span<const std::string> commands) {
  const auto isCommand = [&](const std::string& word) { return std::ranges::contains(commands, word); };
  const std::string first = words[0];
  std::error_code ignored;
  // Client libraries use `host`, which people are not told of.
  if (isCommand(first) || first == "host") return;
  if (first == "help" || first == "--help" || first == "-h") {
    words = words.size() > 1 && isCommand(words[1]) ? std::vector<std::string>{words[1]} : std::vector<std::string>();
    words.emplace_back("--help");
  } else if (first == "version" || first == "--version" || first == "-v" || first == "-V") {
    words = {"--version"};
  } else if (first.starts_with('-') || first.find_first_of("./(") != std::string::npos || fs::exists(first, ignored)) {
    words.insert(words.begin(), "run");
  } else {
    throw std::invalid_argument(explainUnknownCommand(first, commands));
  }
}

}  // namespace

Words spellOut(std::vector<std::string> arguments, std::span<const std::string> commands) {
  if (arguments.empty()) return {};
  const auto dashes = std::ranges::find(arguments, "--");
  if (isProgram(arguments)) {
    const auto rest = arguments.begin() + 1;
    return {.own = {"run", arguments[0]},
            .args = {rest == dashes && rest != arguments.end() ? rest + 1 : rest, arguments.end()},
            .unmarked = {rest, dashes}};
  }
  Words words{.own = {arguments.begin(), dashes}};
  if (dashes != arguments.end()) words.args.assign(dashes + 1, arguments.end());
  if (words.own.empty()) return words;
  nameCommand(words.own, commands);
  if (words.own[0] == "run") words.own = repeatStdin(words.own);
  return words;
}

}  // namespace bulkhead

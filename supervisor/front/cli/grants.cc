#include "supervisor/front/cli/grants.h"

#include <fmt/format.h>

#include <algorithm>

#include "supervisor/services/grants/file_ending.h"

namespace bulkhead {
namespace {

/** A shell leaves it as it is after an `=`, and the grant would then be for a folder of that name. */
std::string withoutTilde(const std::string& path) {
  if (path == "~" || path.starts_with("~/")) throw std::invalid_argument("paths with $HOME in place of ~");
  return path;
}

void addRead(Permissions& grants, const std::string& path) { grants.read.add(withoutTilde(path)); }
void addWrite(Permissions& grants, const std::string& path) { grants.write.add(withoutTilde(path)); }
void addNet(Permissions& grants, const std::string& host) { grants.net.add(host); }
void addListen(Permissions& grants, const std::string& port) { grants.listen.add(port); }

void addVariable(Permissions& grants, const std::string& name) {
  if (name.empty() || name.contains('=')) throw std::invalid_argument("names, as in --allow-env=LANG,TZ");
  grants.addVariable(name);
}

}  // namespace

const std::array<GrantOption, 5> kGrantOptions{{
    {"--allow-read", "[=PATH,...]", "Files and folders that may be read (bare: the current folder)", addRead},
    {"--allow-write", "[=PATH,...]", "Files and folders that may be changed (bare: the current folder)", addWrite},
    {"--allow-net", "[=HOST[:PORT],...]", "Hosts that may be connected to (bare: all public addresses)", addNet},
    {"--allow-listen", "[=[HOST:]PORT,...]", "Ports that may be listened on (bare, or without a host: loopback)",
     addListen},
    {"--allow-env", "=NAME,...", "Variables that process.env shows", addVariable},
}};

bool takeGrant(std::string_view argument, Permissions& grants) {
  const std::string_view name = argument.substr(0, argument.find('='));
  const auto* option = std::ranges::find(kGrantOptions, name, &GrantOption::name);
  if (option == kGrantOptions.end()) return false;
  std::string entry;
  try {
    if (name == argument) {
      option->add(grants, entry);
      return true;
    }
    // An unset shell variable must not grant all that the bare option does.
    const std::string list = std::string(argument.substr(name.size() + 1)) + ',';
    for (size_t start = 0; start < list.size(); start += entry.size() + 1) {
      entry = list.substr(start, list.find(',', start) - start);
      if (entry.empty()) throw std::invalid_argument("a list with no empty entry");
      option->add(grants, entry);
    }
  } catch (const std::invalid_argument& expected) {
    throw std::invalid_argument(fmt::format("{} takes {}, not \"{}\"", name, expected.what(), entry));
  }
  return true;
}

void refuseDetachedValues(std::span<const std::string> arguments) {
  const bool namesScript = std::ranges::any_of(arguments, [](const std::string& word) {
    return word == "-e" || (!word.starts_with('-') && hasCodeEnding(word));
  });
  for (size_t i = 1; i < arguments.size(); i++) {
    const std::string& option = arguments[i - 1];
    const std::string& word = arguments[i];
    const bool takesValue = std::ranges::contains(kGrantOptions, option, &GrantOption::name) || option == "--inspect" ||
                            option == "--inspect-brk";
    if (!takesValue || word.starts_with('-') || hasCodeEnding(word)) continue;
    std::error_code ignored;
    const auto status = std::filesystem::status(word, ignored);
    const bool mayBeScript = exists(status) && !is_directory(status) && (endingOf(word).empty() || !namesScript);
    if (mayBeScript) continue;
    throw std::invalid_argument(fmt::format("{0} takes its value after an `=`: write {0}={1}", option, word));
  }
}

}  // namespace bulkhead

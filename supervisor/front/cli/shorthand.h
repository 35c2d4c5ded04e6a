#pragma once

#include <span>
#include <string>
#include <vector>

// The short ways to write a command line, turned into the one way that the parser knows.
namespace bulkhead {

struct Words {
  /** Bulkhead's own. The first is a command, `--help` or `--version`, unless there are none. */
  std::vector<std::string> own{};
  /** For `process.argv`. */
  std::vector<std::string> args{};
  /** Those of `args` that no `--` has set apart, because the script was started as a program. */
  std::vector<std::string> unmarked{};
};

/** Looks at the files that are named. Throws std::invalid_argument, with the whole complaint. */
Words spellOut(std::vector<std::string> arguments, std::span<const std::string> commands);

}  // namespace bulkhead

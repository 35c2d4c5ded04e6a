#pragma once

#include <span>

#include "supervisor/services/grants/permissions.h"

namespace bulkhead {

/** An `--allow-…` option. Its value is a list, and follows only an `=`, so that it never takes a script's name. */
struct GrantOption {
  const char* name;
  const char* value;
  const char* help;
  /** Gets each entry, or an empty one for the bare option. Throws std::invalid_argument, with what is expected. */
  void (*add)(Permissions& grants, const std::string& entry);
};

extern const std::array<GrantOption, 5> kGrantOptions;

/** Takes `argument` if it is such an option. Throws std::invalid_argument, with the whole complaint. */
bool takeGrant(std::string_view argument, Permissions& grants);

/**
 * An option whose value follows only an `=` would leave the next word to be run as a script, and a grant would be
 * wider than was meant. Throws std::invalid_argument if that word looks like its value.
 */
void refuseDetachedValues(std::span<const std::string> arguments);

}  // namespace bulkhead

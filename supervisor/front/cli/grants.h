#pragma once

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

}  // namespace bulkhead

#pragma once

#include "supervisor/base/outcome.h"
#include "supervisor/front/monitor/census.h"

namespace bulkhead {

/** One line of `--report`, with its newline. */
std::string reportLine(const std::string& script, const Outcome& outcome);

struct ListedContext {
  const monitor::Sighting& context;
  size_t depth = 0;
  /** If it was asked for. */
  std::optional<monitor::Stack> stack{};
};

/** What `ps --json` prints: an array, with a line for each context. */
std::string listAsJson(const std::vector<ListedContext>& listed);

}  // namespace bulkhead

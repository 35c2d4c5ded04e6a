#pragma once

#include "supervisor/base/outcome.h"
#include "supervisor/front/monitor/census.h"

namespace bulkhead {

/** All that a tab has written to stdout and stderr. */
struct Printed {
  std::string out;
  std::string err;

  size_t bytes() const { return out.size() + err.size(); }
};

struct ReportLine {
  std::string script;
  /** With `--stdin`. */
  std::optional<std::string> input;
  Outcome outcome;
  /** With `--capture`. */
  std::optional<Printed> printed{};

  /** With its newline. */
  std::string toText() const;
};

struct ListedContext {
  const monitor::Sighting& context;
  size_t depth = 0;
  /** If it was asked for. */
  std::optional<monitor::Stack> stack{};
};

/** What `ps --json` prints: an array, with a line for each context. */
std::string listAsJson(const std::vector<ListedContext>& listed);

}  // namespace bulkhead

#include "supervisor/base/outcome.h"

#include <fmt/format.h>

#include <utility>

namespace bulkhead {

std::string complaintAbout(std::string_view name, const Outcome& outcome) {
  const bool spoke = outcome.reason == Reason::kError && outcome.started && !outcome.isUnspoken;
  if (outcome.error.empty() || spoke) return "";
  if (outcome.reason == Reason::kError && !outcome.started) {
    return fmt::format("bulkhead: {} could not start: {}", name, outcome.error);
  }
  return fmt::format("bulkhead: {} stopped ({}): {}{}{}", name, nameOf(outcome.reason), outcome.error,
                     outcome.stack.empty() ? "" : "\n", outcome.stack);
}

}  // namespace bulkhead

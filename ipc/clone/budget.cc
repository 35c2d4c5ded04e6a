#include "ipc/clone/budget.h"

#include <algorithm>

#include "ipc/clone/fault.h"

namespace bulkhead::clone {

ValueBudget::ValueBudget(size_t maxBytes)
    : maxBytes_(maxBytes), total_(kSlot * std::clamp<size_t>(maxBytes, kMiB, UINT32_MAX)) {}

void ValueBudget::throwSpent() const {
  throw CloneFault(CloneFault::Kind::kLimit, "the value would take more than " + std::to_string(total_ / kMiB) +
                                                 " MB in the host, which is all that limits.valueBytes allows");
}

size_t costOfParsing(Text source, std::string_view flags) {
  size_t cost = 16 * ValueBudget::kSlot * source.length();
  if (flags.find_first_of("uv") == std::string_view::npos) return cost;
  // Each \p{...} is expanded into a set of up to thousands of ranges, or with `v` of strings.
  const size_t perProperty = flags.contains('v') ? 4 * kMiB : 256 * kKiB;
  for (size_t i = 1; i < source.length(); i++) {
    if (source[i - 1] == '\\' && (source[i] == 'p' || source[i] == 'P')) cost += perProperty;
  }
  return cost;
}

}  // namespace bulkhead::clone

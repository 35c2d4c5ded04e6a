#include "clients/cpp/core/reason.h"

#include <algorithm>
#include <utility>

#include "ipc/vocabulary.enums.h"

namespace bulkhead {

// The public header stands alone, and so repeats the schema's list.
static_assert(std::to_underlying(Reason::kOverloaded) + 1 == ipc::kReasonNames.size());
static_assert(std::to_underlying(Reason::kOverloaded) == std::to_underlying(ipc::Reason::kOverloaded));

std::string_view client::toString(Reason reason) { return ipc::kReasonNames.at(static_cast<size_t>(reason)); }

Reason core::reasonNamed(std::string_view name) {
  const auto* found = std::ranges::find(ipc::kReasonNames, name);
  return found == ipc::kReasonNames.end() ? Reason::kCrashed : static_cast<Reason>(found - ipc::kReasonNames.begin());
}

}  // namespace bulkhead

#include "clients/cpp/core/reason.h"

#include <algorithm>
#include <array>

namespace bulkhead {
namespace {

constexpr std::array<std::string_view, 11> kNames{"completed", "error",   "terminated", "cpu",
                                                  "timeout",   "blocked", "memory",     "output",
                                                  "violation", "crashed", "overloaded"};

}  // namespace

std::string_view client::toString(Reason reason) { return kNames.at(static_cast<size_t>(reason)); }

Reason core::reasonNamed(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  return found == kNames.end() ? Reason::kCrashed : static_cast<Reason>(found - kNames.begin());
}

}  // namespace bulkhead

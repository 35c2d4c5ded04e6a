#include "ipc/clone/format.h"

#include <algorithm>

namespace bulkhead::clone {

const ViewType* findViewType(std::string_view name) {
  if (name == kNodeBuffer.name) return &kNodeBuffer;
  const auto* type = std::ranges::find(kViewTypes, name, &ViewType::name);
  return type == kViewTypes.end() ? nullptr : type;
}

const ErrorType& errorTypeOf(std::string_view name) {
  const auto* type = std::ranges::find(kErrorTypes, name, &ErrorType::name);
  return type == kErrorTypes.end() ? kErrorTypes.front() : *type;
}

}  // namespace bulkhead::clone

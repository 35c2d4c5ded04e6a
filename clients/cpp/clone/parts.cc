#include "clients/cpp/clone/parts.h"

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

void throwMalformed(const char* what) {
  throw CloneError(CloneError::Kind::kMalformed, std::string("the clone is malformed: ") + what);
}

void throwTooLarge(size_t maxBytes) {
  throw CloneError(CloneError::Kind::kLimit, "the value is larger than the " + std::to_string(maxBytes) +
                                                 " bytes that it may have (limits.valueBytes)");
}

void throwTooDeep() {
  throw CloneError(CloneError::Kind::kLimit, "the value is nested more than " + std::to_string(kMaxDepth) + " deep");
}

Budget::Budget(size_t maxBytes) : maxBytes_(maxBytes), total_(kSlot * std::clamp<size_t>(maxBytes, kMiB, UINT32_MAX)) {}

void Budget::throwSpent() const {
  throw CloneError(CloneError::Kind::kLimit, "the value would take more than " + std::to_string(total_ / kMiB) +
                                                 " MB in the host, which is all that limits.valueBytes allows");
}

}  // namespace bulkhead::clone

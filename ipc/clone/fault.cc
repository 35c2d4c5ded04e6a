#include "ipc/clone/fault.h"

namespace bulkhead::clone {

void throwMalformed(const char* what) {
  throw CloneFault(CloneFault::Kind::kMalformed, std::string("the clone is malformed: ") + what);
}

void throwTooLarge(size_t maxBytes) {
  throw CloneFault(CloneFault::Kind::kLimit, "the value is larger than the " + std::to_string(maxBytes) +
                                                 " bytes that it may have (limits.valueBytes)");
}

void throwTooDeep() {
  throw CloneFault(CloneFault::Kind::kLimit, "the value is nested more than " + std::to_string(kMaxDepth) + " deep");
}

}  // namespace bulkhead::clone

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace bulkhead::clone {

/** Shallow enough for any thread's stack, and for a host that walks the value by recursion. */
constexpr size_t kMaxDepth = 1000;

/** Why a value cannot be read or written. */
class CloneFault : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    /** It is too large or too deep. */
    kLimit,
    /** The other side has no way to hold it. */
    kUnsupported,
    /** No engine wrote these bytes. */
    kMalformed,
  };

  CloneFault(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

[[noreturn]] void throwMalformed(const char* what);
[[noreturn]] void throwTooLarge(size_t maxBytes);
[[noreturn]] void throwTooDeep();

}  // namespace bulkhead::clone

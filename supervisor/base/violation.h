#pragma once

#include <stdexcept>

namespace bulkhead {

/** A context asked for something that our own code in it never does. It loses its connection. */
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw Violation(otherwise);
}

}  // namespace bulkhead

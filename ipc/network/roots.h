#pragma once

#include <string>

namespace bulkhead::ipc {

/** The certificates that TLS trusts. */
struct Roots {
  std::string pem;
  /** Which files could not be used, and why. It is the reason if `pem` is empty. */
  std::string problems;
};

}  // namespace bulkhead::ipc

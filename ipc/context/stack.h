#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "ipc/base/bytes.h"

// A context runs on its process's own stack, which the kernel lets grow up to RLIMIT_STACK. V8 keeps a script to its
// part.
namespace bulkhead::ipc {

/** What a script gets: unless its limits say otherwise, at least, and at most. */
constexpr size_t kUsualStack = 1 * kMiB;
constexpr size_t kSmallestStack = 256 * kKiB;
constexpr size_t kLargestStack = 1024 * kMiB;

/** For the native code that a script calls at its deepest. */
constexpr size_t kNativeStack = 256 * kKiB;

/** V8 takes more stack to read a deep value than to write it. */
constexpr size_t stackToReadClones(size_t scriptBytes) { return 4 * scriptBytes; }

/** The RLIMIT_STACK of a process whose script gets that much. The hard limit may leave it less than it could use. */
inline rlimit stackLimitFor(size_t scriptBytes) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min<rlim_t>(stackToReadClones(scriptBytes) + (4 * kMiB), limit.rlim_max);
  return limit;
}

}  // namespace bulkhead::ipc

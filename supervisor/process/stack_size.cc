#include "supervisor/process/stack_size.h"

#include <fmt/format.h>

#include "ipc/context/stack.h"
#include "supervisor/base/limits.h"

namespace bulkhead {
namespace {

/** The usual size is never refused: under a still lower hard limit, a context makes do with what there is. */
size_t largestStack() {
  static const size_t kRoom = ipc::stackLimitFor(ipc::kLargestStack).rlim_cur;
  return std::clamp(kRoom - std::min(kRoom, ipc::kNativeStack), ipc::kUsualStack, ipc::kLargestStack);
}

}  // namespace

size_t stackBytesFor(std::optional<int64_t> limit) { return limit ? *limit : largestStack(); }

std::string expectedOfStack(std::optional<int64_t> limit) {
  const size_t bytes = stackBytesFor(limit);
  if (bytes >= ipc::kSmallestStack && bytes <= largestStack()) return "";
  return fmt::format("a size from {} to {}{}", formatSize(ipc::kSmallestStack),
                     formatSize(static_cast<int64_t>(largestStack())),
                     largestStack() < ipc::kLargestStack ? " (`ulimit -Hs` allows no more)" : "");
}

}  // namespace bulkhead

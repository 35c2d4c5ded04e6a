#include "worker/engine/stack.h"

#include <sys/mman.h>

#include "ipc/base/architecture.h"
#include "ipc/context/stack.h"

namespace bulkhead {

Stack::Stack() : top_(reinterpret_cast<uintptr_t>(__builtin_frame_address(0))) {
  // The supervisor starts us with the highest limit, only so that the kernel keeps that many addresses free.
  const rlimit limit = ipc::stackLimitFor(ipc::kUsualStack);
  setrlimit(RLIMIT_STACK, &limit);
  hardLimit_ = limit.rlim_max;
}

uintptr_t Stack::endFor(size_t wanted) const {
  const size_t room = hardLimit_ > 2 * ipc::kNativeStack ? hardLimit_ - ipc::kNativeStack : hardLimit_ / 2;
  return top_ - std::min(wanted, room);
}

void Stack::resize(js::Realm& realm, size_t bytes) {
  if (bytes == bytes_) return;
  bytes_ = bytes;
  realm.stackLimits = {.usual = endFor(bytes),
                       .deep = endFor(ipc::stackToReadClones(std::max(bytes, ipc::kUsualStack)))};
  realm.isolate()->SetStackLimit(realm.stackLimits.usual);
}

void Stack::trim() const {
  if (bytes_ <= ipc::kUsualStack) return;
  const uintptr_t end = endFor(ipc::stackToReadClones(bytes_)) / kPageBytes * kPageBytes;
  const uintptr_t inUse = (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kKiB) / kPageBytes * kPageBytes;
  // A fiber's stack lies further down. The kernel passes over the addresses that this one has not grown to.
  if (inUse > end && inUse < top_) madvise(reinterpret_cast<void*>(end), inUse - end, MADV_DONTNEED);
}

}  // namespace bulkhead

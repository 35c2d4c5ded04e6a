#include "js-api/libnode/v8_internals.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <v8-initialization.h>

/**
 * Takes the place of the C library's function for the whole process. V8 maps a few tables past our
 * allocator, and marks them so that a fork would lack them.
 */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int madvise(void* address, size_t length, int advice) noexcept {
  return advice == MADV_DONTFORK ? 0 : static_cast<int>(syscall(SYS_madvise, address, length, advice));
}

namespace bulkhead::libnode {

void allowYoungGrowth(bool isAllowed) {
  v8::V8::SetFlagsFromString(isAllowed ? "--semi-space-growth-factor=2" : "--semi-space-growth-factor=1");
}

bool isIntl(v8::Isolate::UseCounterFeature feature) {
  return (feature >= v8::Isolate::kCollator && feature <= v8::Isolate::kDateToLocaleTimeString) ||
         feature == v8::Isolate::kDisplayNames || feature == v8::Isolate::kDurationFormat;
}

}  // namespace bulkhead::libnode

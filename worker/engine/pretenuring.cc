#include "worker/engine/pretenuring.h"

#include <v8-initialization.h>
#include <v8-internal.h>
#include <v8-statistics.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "ipc/base/bytes.h"
#include "js-api/libnode/v8_internals.h"

namespace bulkhead {
namespace {

constexpr size_t kOldSpace = libnode::kYoungSpace + 1;
constexpr size_t kLeastWaste = 4 * kMiB;

/** The only way in V8's headers from an isolate to its heap. */
struct HeapFinder : v8::internal::StrongRootAllocatorBase {
  explicit HeapFinder(v8::Isolate* isolate) : StrongRootAllocatorBase(isolate) {}
};

/** Calls `Heap::EvaluateOldSpaceLocalPretenuring`, as if nothing had survived. The build finds where it is. */
void forgetDecisions(v8::Isolate* isolate) {
  using Evaluate = void (*)(v8::internal::Heap* heap, uint64_t bytesBefore);
  const uintptr_t address = reinterpret_cast<uintptr_t>(&v8::V8::GetVersion) + BULKHEAD_EVALUATE_PRETENURING_OFFSET;
  reinterpret_cast<Evaluate>(address)(HeapFinder(isolate).heap(), UINT64_MAX);
}

}  // namespace

size_t Pretenuring::oldBytes() const {
  v8::HeapSpaceStatistics old;
  isolate_->GetHeapSpaceStatistics(&old, kOldSpace);
  return old.space_used_size();
}

void Pretenuring::afterCollection() {
  const size_t left = oldBytes();
  if (oldBytesBefore_ < left + std::max(left / 2, kLeastWaste)) return;
  // Ever more rarely, since it throws compiled code away, and some programs' objects do die old.
  if (std::has_single_bit(++wasteful_)) forgetDecisions(isolate_);
}

}  // namespace bulkhead

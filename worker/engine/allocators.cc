#include "worker/engine/allocators.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unicode/uclean.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "ipc/base/architecture.h"
#include "ipc/base/mapping.h"
#include "ipc/context/protocol.h"

namespace bulkhead {
namespace {

using Permission = v8::PageAllocator::Permission;

/** More than V8 ever adds to one of its own tables at a time, and less than any overdraft. */
constexpr size_t kLargeGrowth = 1 * kMiB;
constexpr size_t kGrownHeap = 8 * kMiB;
constexpr size_t kLargestPrefault = 4 * kMiB;
/** malloc reuses the pages of smaller ones by itself. */
constexpr size_t kSmallestSpare = 256 * kKiB;
constexpr size_t kMostSpareBytes = 128 * kMiB;
constexpr int kPrivate = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/** `operator new[]` has nowhere else to look. */
const MemoryMeter* meterOfArrays = nullptr;

int protectionOf(Permission permission) {
  switch (permission) {
    case Permission::kRead:
      return PROT_READ;
    case Permission::kReadWrite:
      return PROT_READ | PROT_WRITE;
    case Permission::kReadWriteExecute:
      return PROT_READ | PROT_WRITE | PROT_EXEC;
    case Permission::kReadExecute:
      return PROT_READ | PROT_EXEC;
    default:
      return PROT_NONE;
  }
}

uint8_t* mapAligned(void* hint, size_t length, size_t alignment, int protection) {
  const size_t padded = length + alignment - kPageBytes;
  void* mapped = mmap(hint, padded, protection, kPrivate, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  // The kernel places mappings downwards, so the highest aligned start leaves no gap to the last one.
  auto* first = static_cast<uint8_t*>(mapped);
  uint8_t* highest = first + padded - length;
  uint8_t* start = highest - (reinterpret_cast<uintptr_t>(highest) % alignment);
  if (start > first) munmap(first, start - first);
  if (start < highest) munmap(start + length, highest - start);
  return start;
}

/** ICU's hooks get the meter as a constant. */
void noteIcuChange(const void* meter, size_t before, size_t after) {
  static_cast<MemoryMeter*>(const_cast<void*>(meter))
      ->changeHidden(static_cast<int64_t>(after) - static_cast<int64_t>(before));
}

void* reallocateForIcu(const void* meter, void* old, size_t length) {
  const size_t before = malloc_usable_size(old);
  void* data = std::realloc(old, length);
  if (data != nullptr) noteIcuChange(meter, before, malloc_usable_size(data));
  return data;
}

void* allocateForIcu(const void* meter, size_t length) { return reallocateForIcu(meter, nullptr, length); }

void freeForIcu(const void* meter, void* data) {
  noteIcuChange(meter, malloc_usable_size(data), 0);
  std::free(data);
}

}  // namespace

void watchNativeArrays(const MemoryMeter& meter) { meterOfArrays = &meter; }

void meterIcu(MemoryMeter& meter) {
  UErrorCode status = U_ZERO_ERROR;
  u_setMemoryFunctions(&meter, allocateForIcu, reallocateForIcu, freeForIcu, &status);
}

void* PageAllocator::AllocatePages(void* hint, size_t length, size_t alignment, Permission permission) {
  const bool holdsData = permission == kReadWrite;
  if (holdsData && !meter_.admitPages(length)) return nullptr;
  // Only code needs a certain place, which is within a short jump of V8's own.
  void* start =
      mapAligned(permission == kNoAccessWillJitLater ? hint : nullptr, length, alignment, protectionOf(permission));
  if (start == nullptr) return nullptr;
  if (holdsData) count(start, length);
  // A heap that has grown this far is about to fill them, and one call costs half as much as the faults.
  if (holdsData && countedBytes_ > kGrownHeap && length <= kLargestPrefault)
    ipc::populate({static_cast<uint8_t*>(start), length});
  // The isolate's is the first. Later ones are for WebAssembly, and as large as a module needs.
  if (permission == kNoAccessWillJitLater && codeRange_.empty()) codeRange_ = {static_cast<uint8_t*>(start), length};
  if (permission == kNoAccess && meter_.isAttached()) {
    growable_.emplace(reinterpret_cast<uintptr_t>(start), reinterpret_cast<uintptr_t>(start) + length);
  }
  return start;
}

bool PageAllocator::FreePages(void* address, size_t length) {
  uncount(address, length);
  growable_.erase(reinterpret_cast<uintptr_t>(address));
  return munmap(address, length) == 0;
}

bool PageAllocator::ReleasePages(void* address, size_t length, size_t newLength) {
  return FreePages(static_cast<uint8_t*>(address) + newLength, length - newLength);
}

bool PageAllocator::SetPermissions(void* address, size_t length, Permission permission) {
  if (permission == kReadWriteExecute && isInCodeRange(address) && length > codeRange_.size() / 2) return true;
  if (permission == kReadWrite && !admit(reinterpret_cast<uintptr_t>(address), length)) return false;
  if (mprotect(address, length, protectionOf(permission)) != 0) return false;
  if (permission == kReadWrite) count(address, length);
  if (protectionOf(permission) != PROT_NONE) return true;
  uncount(address, length);
  return DiscardSystemPages(address, length);
}

bool PageAllocator::RecommitPages(void* address, size_t length, Permission permission) {
  // Elsewhere, discarded pages come back by themselves when they are touched.
  return !isInCodeRange(address) || mprotect(address, length, protectionOf(permission)) == 0;
}

bool PageAllocator::DiscardSystemPages(void* address, size_t length) {
  return madvise(address, length, MADV_DONTNEED) == 0;
}

bool PageAllocator::DecommitPages(void* address, size_t length) {
  uncount(address, length);
  return mmap(address, length, PROT_NONE, kPrivate | MAP_FIXED, -1, 0) == address;
}

bool PageAllocator::admit(uintptr_t start, size_t length) {
  const size_t added = length - countedBytesIn(start, start + length);
  const auto next = growable_.upper_bound(start);
  const bool growsBuffer = next != growable_.begin() && std::prev(next)->second > start;
  if (!growsBuffer || added < kLargeGrowth) return meter_.admitPages(added);
  // V8 would make a RangeError of a refusal here, without trying again. But it is safe to collect.
  meter_.makeRoom(added);
  return true;
}

bool PageAllocator::isInCodeRange(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(codeRange_.data()) < codeRange_.size();
}

size_t PageAllocator::countedBytesIn(uintptr_t start, uintptr_t end) const {
  size_t bytes = 0;
  for (auto range = std::make_reverse_iterator(counted_.lower_bound(end));
       range != counted_.rend() && range->second > start; ++range) {
    bytes += std::min(range->second, end) - std::max(range->first, start);
  }
  return bytes;
}

void PageAllocator::count(const void* address, size_t length) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  const size_t added = length - countedBytesIn(start, start + length);
  erase(start, start + length);
  counted_.emplace(start, start + length);
  countedBytes_ += added;
  meter_.add(added);
}

void PageAllocator::uncount(const void* address, size_t length) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  const size_t removed = countedBytesIn(start, start + length);
  countedBytes_ -= removed;
  meter_.remove(removed);
  erase(start, start + length);
}

void PageAllocator::erase(uintptr_t start, uintptr_t end) {
  auto next = counted_.lower_bound(end);
  while (next != counted_.begin() && std::prev(next)->second > start) {
    const auto [first, last] = *std::prev(next);
    counted_.erase(first);
    if (last > end) next = counted_.emplace(end, last).first;
    if (first < start) counted_.emplace(first, start);
  }
}

/** Takes no spare, since new pages that are never touched cost nothing. */
void* BufferAllocator::Allocate(size_t length) {
  chargeForNew(length);
  return refundIfNull(std::calloc(length, 1), length);
}

void* BufferAllocator::AllocateUninitialized(size_t length) {
  if (length >= kSmallestSpare) {
    const auto fits = [&](const Spare& spare) { return length <= spare.length && spare.length - length <= length / 8; };
    if (const auto found = std::ranges::find_last_if(spares_, fits); !found.empty()) {
      const Spare spare = found.front();
      spares_.erase(found.begin());
      spareBytes_ -= spare.length;
      meter_.remove(spare.length - length);
      // This shrinks it where it is.
      return refundIfNull(std::realloc(spare.data, length), length);
    }
  }
  chargeForNew(length);
  return refundIfNull(std::malloc(length), length);
}

void BufferAllocator::Free(void* data, size_t length) {
  if (length >= kSmallestSpare && spareBytes_ + length <= kMostSpareBytes && meter_.isAttached()) {
    spares_.push_back({.data = data, .length = length});
    spareBytes_ += length;
    return;
  }
  std::free(data);
  meter_.remove(length);
}

void BufferAllocator::dropSpares(size_t bytes) {
  auto end = spares_.begin();
  for (size_t freed = 0; end != spares_.end() && freed < bytes; ++end) {
    std::free(end->data);
    meter_.remove(end->length);
    spareBytes_ -= end->length;
    freed += end->length;
  }
  spares_.erase(spares_.begin(), end);
}

void BufferAllocator::chargeForNew(size_t length) {
  if (length >= kSmallestSpare) dropSpares(length);
  meter_.charge(length);
}

size_t BufferAllocator::MaxAllocationSize() const { return ipc::kMaxMemoryBytes; }

void* BufferAllocator::refundIfNull(void* data, size_t length) {
  if (data == nullptr) meter_.remove(length);
  return data;
}

}  // namespace bulkhead

// ASan has its own.
#if !__has_feature(address_sanitizer)
/**
 * Once malloc has seen a large block freed, it keeps the pages of such blocks for reuse. A buffer that doubles, as that
 * of JSON.stringify does, never reuses them, and so would take half as much again as it did the first time.
 */
// NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp)
[[gnu::visibility("default")]] void* operator new[](size_t bytes) {
  using namespace bulkhead;
  if (bytes >= kLargeGrowth && meterOfArrays != nullptr && std::cmp_greater(4 * bytes, meterOfArrays->fullAllowance()))
    malloc_trim(0);
  return operator new(bytes);
}
#endif

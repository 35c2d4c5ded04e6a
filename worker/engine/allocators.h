#pragma once

#include <v8-array-buffer.h>
#include <v8-platform.h>

#include <map>
#include <vector>

#include "ipc/base/architecture.h"
#include "worker/engine/memory_meter.h"

namespace bulkhead {

/**
 * Gives V8 its pages. Unlike V8's own allocator it counts them, and packs
 * them together, which saves each context a third of its page tables.
 */
class PageAllocator final : public v8::PageAllocator {
 public:
  explicit PageAllocator(MemoryMeter& meter) : meter_(meter) {}

  size_t AllocatePageSize() override { return kPageBytes; }
  size_t CommitPageSize() override { return kPageBytes; }
  void SetRandomMmapSeed(int64_t /*seed*/) override {}
  void* GetRandomMmapAddr() override { return nullptr; }

  using v8::PageAllocator::AllocatePages;
  void* AllocatePages(void* hint, size_t length, size_t alignment, Permission permission) override;
  bool FreePages(void* address, size_t length) override;
  bool ReleasePages(void* address, size_t length, size_t newLength) override;
  bool SetPermissions(void* address, size_t length, Permission permission) override;
  bool RecommitPages(void* address, size_t length, Permission permission) override;
  bool DiscardSystemPages(void* address, size_t length) override;
  bool DecommitPages(void* address, size_t length) override;

 private:
  bool admit(uintptr_t start, size_t length);
  bool isInCodeRange(const void* address) const;
  size_t countedBytesIn(uintptr_t start, uintptr_t end) const;
  void count(const void* address, size_t length);
  void uncount(const void* address, size_t length);
  void erase(uintptr_t start, uintptr_t end);

  MemoryMeter& meter_;
  /** From start to end, the ranges that hold data. Code is left to the supervisor's measurements. */
  std::map<uintptr_t, uintptr_t> counted_;
  size_t countedBytes_ = 0;
  /** Likewise, the room that is set aside for WebAssembly memories and resizable buffers to grow in. */
  std::map<uintptr_t, uintptr_t> growable_;
  /**
   * The room for compiled JavaScript. V8 would make all of it writable at once, and under `vm.overcommit_memory=2` the
   * kernel would set that much memory aside for each fork. So each part waits until V8 recommits it.
   */
  Bytes codeRange_;
};

/**
 * Keeps large buffers that have died for the next ones of their size, since new pages cost several times as much as
 * filling them. They count as memory until they are dropped.
 */
class BufferAllocator final : public v8::ArrayBuffer::Allocator {
 public:
  explicit BufferAllocator(MemoryMeter& meter) : meter_(meter) {}

  void* Allocate(size_t length) override;
  void* AllocateUninitialized(size_t length) override;
  void Free(void* data, size_t length) override;
  size_t MaxAllocationSize() const override;

  bool hasSpares() const { return !spares_.empty(); }
  /** The oldest first, until that many bytes are freed. */
  void dropSpares(size_t bytes = SIZE_MAX);

 private:
  struct Spare {
    void* data;
    size_t length;
  };

  void chargeForNew(size_t length);
  void* refundIfNull(void* data, size_t length);

  MemoryMeter& meter_;
  std::vector<Spare> spares_;
  size_t spareBytes_ = 0;
};

/** Keeps a buffer that V8 doubles from holding on to the pages of the smaller ones, where they could matter. */
void watchNativeArrays(const MemoryMeter& meter);

/** Counts what ICU allocates. To V8 an `Intl` object is a few words, whatever it holds there. */
void meterIcu(MemoryMeter& meter);

}  // namespace bulkhead

#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <utility>

#include "ipc/base/bytes.h"
#include "js-api/clone/spare_memory.h"

namespace bulkhead::js::clone {

/**
 * A list of plain data, whose first `kInline` items need no allocation. New items are left as they are found. To grow
 * it uses `realloc`, which moves a large list without copying it. Throws std::bad_alloc.
 */
template <typename T, size_t kInline>
class Scratch {
 public:
  /** If it outgrows its inline items it takes the `spare`, and it leaves a large block there. */
  explicit Scratch(SpareMemory::Block* spare = nullptr)
      : begin_(reinterpret_cast<T*>(&inline_)), end_(begin_), limit_(begin_ + kInline), spare_(spare) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (!isInline()) [[unlikely]]
      release();
  }

  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  T* begin() const { return begin_; }
  T* end() const { return end_; }
  T& operator[](size_t index) const { return begin_[index]; }
  std::span<T> from(size_t index) const { return {begin_ + index, end_}; }

  /** Room for `count` more, of which `commit` says how many were used. */
  T* reserve(size_t count) {
    if (std::cmp_greater(count, limit_ - end_)) [[unlikely]]
      grow(count);
    return end_;
  }
  void commit(T* end) { end_ = end; }

  /** Returns the first of them. */
  T* extend(size_t count) {
    T* added = reserve(count);
    end_ = added + count;
    return added;
  }

  /** Takes an item, or its fields. */
  void push(auto... fields) { new (extend(1)) T{fields...}; }
  T pop() { return *--end_; }
  void truncate(size_t size) { end_ = begin_ + size; }

 private:
  bool isInline() const { return static_cast<const void*>(begin_) == &inline_; }

  [[gnu::noinline]] void grow(size_t count) {
    const size_t used = size();
    if (isInline() && spare_ != nullptr && spare_->memory) {
      moveTo(std::memcpy(spare_->memory.release(), &inline_, used * sizeof(T)), used, spare_->bytes / sizeof(T));
      if (std::cmp_less_equal(count, limit_ - end_)) return;
    }
    // The slack takes the tags that follow a large string or buffer.
    const size_t capacity = std::max<size_t>(used + count + kInline, 2 * (limit_ - begin_));
    const bool wasInline = isInline();
    void* larger = std::realloc(wasInline ? nullptr : begin_, capacity * sizeof(T));
    if (larger == nullptr) throw std::bad_alloc();
    if (wasInline) std::memcpy(larger, &inline_, used * sizeof(T));
    moveTo(larger, used, capacity);
  }

  void moveTo(void* memory, size_t used, size_t capacity) {
    begin_ = static_cast<T*>(memory);
    end_ = begin_ + used;
    limit_ = begin_ + capacity;
  }

  [[gnu::noinline]] void release() {
    SpareMemory::Block block{decltype(block.memory)(begin_), (limit_ - begin_) * sizeof(T)};
    if (spare_ != nullptr && block.bytes >= 64 * kKiB && block.bytes <= 16 * kMiB) *spare_ = std::move(block);
  }

  T* begin_;
  T* end_;
  T* limit_;
  SpareMemory::Block* spare_;
  alignas(T) std::array<std::byte, kInline * sizeof(T)> inline_;
};

}  // namespace bulkhead::js::clone

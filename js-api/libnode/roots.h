#pragma once

#include <algorithm>
#include <utility>

#include "js-api/libnode/heap_layout.h"

namespace bulkhead::libnode {

/** A list of values that the collector keeps alive and up to date. Adding one never collects. */
class Roots : v8::internal::StrongRootAllocatorBase {
 public:
  explicit Roots(v8::Isolate* isolate) : StrongRootAllocatorBase(isolate) {}
  Roots(const Roots&) = delete;
  Roots& operator=(const Roots&) = delete;
  ~Roots() { release(); }

  size_t size() const { return top_ - begin_; }
  Tagged& operator[](size_t index) const { return begin_[index]; }
  /** It stays in place until the next `push` or `reserve`. */
  std::span<Tagged> last(size_t count) const { return {top_ - count, count}; }

  void push(Tagged value) {
    if (top_ == end_) [[unlikely]]
      grow(1);
    *top_++ = value;
  }

  void reserve(size_t more) {
    if (std::cmp_greater(more, end_ - top_)) [[unlikely]]
      grow(more);
  }

  /** The collector visits all of the capacity, so what is not in use is zero. */
  Tagged pop() { return std::exchange(*--top_, 0); }

  void drop(size_t count) {
    top_ -= count;
    std::fill_n(top_, count, 0);
  }

  void clear() {
    if (end_ - begin_ > kKeptCapacity) return release();
    if (top_ != begin_) drop(size());
  }

 private:
  static constexpr ptrdiff_t kKeptCapacity = 1024;

  [[gnu::noinline]] void grow(size_t more) {
    const size_t count = size();
    const size_t capacity = std::max({2 * static_cast<size_t>(end_ - begin_), count + more, size_t{32}});
    Tagged* larger = allocate_impl(capacity);
    std::copy(begin_, top_, larger);
    release();
    begin_ = larger;
    top_ = larger + count;
    end_ = larger + capacity;
  }

  void release() {
    if (begin_ != nullptr) deallocate_impl(begin_, end_ - begin_);
    begin_ = top_ = end_ = nullptr;
  }

  Tagged* begin_ = nullptr;
  Tagged* top_ = nullptr;
  Tagged* end_ = nullptr;
};

}  // namespace bulkhead::libnode

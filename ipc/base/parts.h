#pragma once

#include <algorithm>

#include "ipc/base/bytes.h"

namespace bulkhead {

/** Bytes that may lie in several places, so that they need not be joined before they are copied. It owns nothing. */
class Parts {
 public:
  Parts() = default;
  Parts(Bytes whole) : first_(whole), size_(whole.size()) {}
  explicit Parts(std::span<const Bytes> all) : rest_(all) {
    for (const Bytes part : all) size_ += part.size();
  }

  size_t size() const { return size_; }

  void forEach(auto take) const {
    take(first_);
    for (const Bytes part : rest_) take(part);
  }

  void copyTo(uint8_t* out) const {
    forEach([&](Bytes part) { out = std::ranges::copy(part, out).out; });
  }

 private:
  Bytes first_;
  std::span<const Bytes> rest_;
  size_t size_ = 0;
};

}  // namespace bulkhead

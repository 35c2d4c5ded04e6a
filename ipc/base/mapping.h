#pragma once

#include <kj/io.h>

#include <utility>

#include "ipc/base/bytes.h"

namespace bulkhead::ipc {

/** A context cannot shrink memory in any case, but a host program could, under the feet of whoever has it mapped. */
enum class Shrinking : uint8_t { kAllowed, kForbidden };

/** A memfd that cannot grow. Throws std::system_error. */
kj::AutoCloseFd createMemory(const char* name, size_t bytes, Shrinking shrinking = Shrinking::kAllowed);

/** Takes the whole pages within private memory at once, ahead of their page faults. */
void populate(MutableBytes memory);

/** Owns a range of mapped pages. The factories throw std::system_error. */
class Mapping {
 public:
  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  static Mapping shared(int fd, size_t bytes);
  static Mapping anonymous(size_t bytes);

  /** Shows `fd` at the same address, in place of the present pages. */
  void replaceWith(int fd);
  /** The same with private zeros. */
  void replaceWithZeros();

  MutableBytes bytes() const { return bytes_; }

 private:
  explicit Mapping(MutableBytes bytes) : bytes_(bytes) {}

  MutableBytes bytes_;
};

}  // namespace bulkhead::ipc

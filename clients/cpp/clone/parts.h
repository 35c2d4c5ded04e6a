#pragma once

#include <optional>
#include <string>

#include "clients/cpp/include/bulkhead/value.h"
#include "ipc/clone/format.h"
#include "ipc/clone/text.h"

// What the reader gives to a builder, and the writer takes.
namespace bulkhead::clone {

using ipc::clone::ErrorType;
using ipc::clone::isAscii;
using ipc::clone::kErrorTypes;
using ipc::clone::kNodeBuffer;
using ipc::clone::kViewTypes;
using ipc::clone::Text;
using ipc::clone::toUtf16;
using ipc::clone::ViewType;

/** Shallow enough for any thread's stack, and for a host that walks the value by recursion. */
constexpr size_t kMaxDepth = 1000;

struct BigInt {
  bool negative = false;
  /** Little-endian, of any length, and perhaps with zeros at the end. */
  Bytes magnitude;
};

struct View {
  /** One of `kViewTypes`, or `kNodeBuffer`. */
  const ViewType* type;
  size_t byteOffset = 0;
  size_t byteLength = 0;
  /** Whether it grows and shrinks with its resizable buffer. */
  bool tracksLength = false;
};

/** Null if no view's class has that name. */
const ViewType* findViewType(std::string_view name);

/** That of Error, unless `name` is another of the standard ones. */
const ErrorType& errorTypeOf(std::string_view name);

[[noreturn]] void throwMalformed(const char* what);
[[noreturn]] void throwTooLarge(size_t maxBytes);
[[noreturn]] void throwTooDeep();

/**
 * The memory that one value may take in the host, by estimate. Its size as a clone does not bound that: two bytes
 * make an ArrayBuffer, and a few more make four billion holes.
 */
class Budget {
 public:
  /** For a value of at most `maxBytes` as a clone. */
  explicit Budget(size_t maxBytes);

  /** About what one element of an array takes. */
  static constexpr size_t kSlot = 16;

  size_t maxBytes() const { return maxBytes_; }
  size_t spent() const { return spent_; }

  void charge(size_t bytes) {
    spent_ += bytes;
    if (spent_ > total_) throwSpent();
  }

 private:
  [[noreturn]] void throwSpent() const;

  size_t maxBytes_;
  size_t total_;
  size_t spent_ = 0;
};

}  // namespace bulkhead::clone

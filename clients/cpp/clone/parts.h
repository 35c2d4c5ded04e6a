#pragma once

#include <optional>
#include <string>

#include "clients/cpp/include/bulkhead/value.h"
#include "ipc/clone_format.h"

// What the reader gives to a builder, and the writer takes.
namespace bulkhead::clone {

using ipc::clone::ErrorType;
using ipc::clone::kErrorTypes;
using ipc::clone::kViewTypes;
using ipc::clone::ViewType;

/** Shallow enough for any thread's stack, and for a host that walks the value by recursion. */
constexpr size_t kMaxDepth = 1000;

/** A JavaScript string, in memory that belongs to someone else. */
struct Text {
  /** Latin-1, or else little-endian UTF-16 that may be unaligned and may have lone surrogates. */
  Bytes bytes;
  bool isTwoByte = false;

  size_t length() const { return isTwoByte ? bytes.size() / 2 : bytes.size(); }
  char16_t operator[](size_t i) const { return isTwoByte ? bytes[2 * i] | (bytes[(2 * i) + 1] << 8) : bytes[i]; }
  /** A lone surrogate takes three bytes, as in WTF-8. */
  std::string toUtf8() const;
};

/** Takes WTF-8 too. A byte that is neither becomes U+FFFD. */
std::u16string toUtf16(std::string_view utf8);

bool isAscii(Bytes bytes);

struct BigInt {
  bool negative = false;
  /** Little-endian, of any length, and perhaps with zeros at the end. */
  Bytes magnitude;
};

struct View {
  /** One of `kViewTypes`. */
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

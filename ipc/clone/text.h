#pragma once

#include <string>

#include "ipc/base/bytes.h"

// The strings in a clone.
namespace bulkhead::clone {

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

}  // namespace bulkhead::clone

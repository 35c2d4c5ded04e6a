#pragma once

#include <cmath>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "ipc/clone/format.h"
#include "ipc/clone/text.h"

namespace bulkhead::clone {

/**
 * Reads and checks the fields of a clone. It throws nothing and never reads past the end. From the first field that no
 * engine writes it has `failed`, and gives zeros and empty text. What it has checked is a copy, so the bytes may be in
 * memory that a peer can change.
 */
class Scanner {
 public:
  struct Buffer {
    Bytes contents;
    std::optional<size_t> maxByteLength;
  };

  /** An error, up to its cause. */
  struct ErrorHead {
    const ErrorType* type;
    std::optional<Text> message{};
    std::optional<Text> stack{};
    bool hasCause = false;
  };

  /** A `EmbedderObject`, up to any value inside it. */
  struct EmbedderObjectHead {
    EmbedderObject kind;
    uint32_t portIndex = 0;
    /** Of either kind of view. Only the type and flags are set. */
    BufferView view{};
    Bytes ownBytes{};
  };

  explicit Scanner(Bytes bytes) : begin_(bytes.data()), at_(begin_), end_(begin_ + bytes.size()) {}

  bool failed() const { return fault_ != nullptr; }
  /** The first reason that was given to `fail`. */
  const char* fault() const { return fault_; }
  /** Returns zero. */
  [[gnu::cold]] uint8_t fail(const char* why);

  size_t position() const { return at_ - begin_; }
  void moveTo(size_t position) { at_ = failed() ? end_ : begin_ + position; }
  Bytes between(size_t start, size_t end) const { return {begin_ + start, end - start}; }

  void expectHeader() {
    if (!take(kVersion) || !take(kFormatVersion)) fail("an unknown version");
  }
  void expectCount(uint32_t count) {
    if (varint() != count) fail("a count that is wrong");
  }
  void expectEnd() {
    if (at_ != end_) fail("bytes after its end");
  }

  uint8_t next() { return at_ == end_ ? fail(kCutShort) : *static_cast<const volatile uint8_t*>(at_++); }

  Bytes bytes(size_t count) {
    if (std::cmp_greater(count, end_ - at_)) count = fail(kCutShort);
    return {std::exchange(at_, at_ + count), count};
  }

  /** Passes any padding. */
  uint8_t tag() {
    uint8_t tag = next();
    while (tag == kPadding && !failed()) tag = next();
    return tag;
  }

  bool take(uint8_t tag) {
    if (at_ == end_ || *at_ != tag) return false;
    at_++;
    return true;
  }

  [[gnu::always_inline]] uint32_t varint() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32 && at_ != end_; shift += 7) {
      const uint8_t byte = next();
      value |= static_cast<uint32_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return shift == 28 && byte > 0xf ? fail(kCutShort) : value;
    }
    return fail(kCutShort);
  }

  int32_t zigzag() {
    const uint32_t value = varint();
    return static_cast<int32_t>((value >> 1) ^ -(value & 1));
  }

  double number() {
    double value = 0;
    if (const Bytes stored = bytes(sizeof value); !stored.empty()) std::memcpy(&value, stored.data(), sizeof value);
    // Engines give meanings of their own to some NaNs, such as a hole in an array.
    return std::isnan(value) ? NAN : value;
  }

  /** The string that `tag` began. */
  Text text(uint8_t tag) { return tag == kOneByteString ? Text{bytes(varint())} : twoByteText(tag); }

  /** An index is given in decimal. It lasts until the next key. */
  Text key() { return take(kOneByteString) ? text(kOneByteString) : rareKey(); }
  /** One that is neither an index nor `length`. */
  Text keyOfArray();
  /** The next key, if it is a number. */
  std::optional<uint32_t> takeIndex();

  // Each of these reads what follows its tag.

  BigIntParts bigInt();
  /** As in `kRegExpFlags`. */
  uint32_t regExpBits();
  std::string regExpFlags();
  Buffer buffer(uint8_t tag);
  /** It is not to be used before `fit`. */
  BufferView view();
  ErrorHead errorHead();
  EmbedderObjectHead embedderObjectHead();

  /** Checks a view against its buffer, and gives the length that it has there. */
  BufferView fit(BufferView view, const Buffer& buffer);

 private:
  static constexpr const char* kCutShort = "it ends too soon";

  Text twoByteText(uint8_t tag);
  Text rareKey();
  const ViewType& viewType();

  const uint8_t* begin_;
  const uint8_t* at_;
  const uint8_t* end_;
  const char* fault_ = nullptr;
  std::array<char, 10> digits_{};
};

/** https://tc39.es/ecma262/#array-index */
bool isIndex(Text text);

}  // namespace bulkhead::clone

#pragma once

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "ipc/base/bytes.h"

// V8's clone format, as its src/objects/value-serializer.cc defines it. It is stable, since browsers store it.
namespace bulkhead::ipc::clone {

constexpr uint32_t kFormatVersion = 15;

enum Tag : uint8_t {
  kVersion = 0xff,
  kPadding = '\0',
  kUndefined = '_',
  kNull = '0',
  kTrue = 'T',
  kFalse = 'F',
  kInt32 = 'I',
  kDouble = 'N',
  kBigInt = 'Z',
  kOneByteString = '"',
  kTwoByteString = 'c',
  kReference = '^',
  kDate = 'D',
  kRegExp = 'R',
  kTrueObject = 'y',
  kFalseObject = 'x',
  kNumberObject = 'n',
  kBigIntObject = 'z',
  kStringObject = 's',
  kBuffer = 'B',
  kResizableBuffer = '~',
  kView = 'V',
  kBeginObject = 'o',
  kEndObject = '{',
  kBeginDenseArray = 'A',
  kEndDenseArray = '$',
  kHole = '-',
  kBeginSparseArray = 'a',
  kEndSparseArray = '@',
  kBeginMap = ';',
  kEndMap = ':',
  kBeginSet = '\'',
  kEndSet = ',',
  kError = 'r',
  /** Then a `HostObject`. */
  kHostObject = '\\',
  // Only between contexts. Each is followed by an index.
  kTransferredBuffer = 't',
  kSharedBuffer = 'u',
  kWasmModule = 'w',

  // Inside an error, after the tag of its type and in this order.
  kErrorMessage = 'm',
  kErrorStack = 's',
  kErrorCause = 'c',
  kEndError = '.',
};

/** V8 leaves the form of some objects to its embedder. Each of these has an id, like any other object. */
enum HostObject : uint8_t {
  // Between contexts.

  /** Then its index among the message's ports. */
  kPort,
  /** Then a value, from which `deserializeObject` of js-api/clone/clone.ts makes the object. */
  kDescribed,

  // Between a sandbox and its host. A host writes only the first, and only for a Buffer.

  /** A view without the rest of its buffer. Then the tag of its type, a size, and that many bytes. */
  kOwnBytes,
  /** A view of all of a buffer. Then the tag of its type, its `ViewFlags`, and the buffer or a reference to it. */
  kWholeView,
  /** An instance of a class. Then what its `toJSON` returned, for which its id stands. */
  kJson,
};

struct ViewType {
  char tag;
  uint8_t elementBytes;
  std::string_view name;
};

constexpr std::array<ViewType, 13> kViewTypes{{
    {'b', 1, "Int8Array"},
    {'B', 1, "Uint8Array"},
    {'C', 1, "Uint8ClampedArray"},
    {'w', 2, "Int16Array"},
    {'W', 2, "Uint16Array"},
    {'d', 4, "Int32Array"},
    {'D', 4, "Uint32Array"},
    {'f', 4, "Float32Array"},
    {'F', 8, "Float64Array"},
    {'q', 8, "BigInt64Array"},
    {'Q', 8, "BigUint64Array"},
    {'?', 1, "DataView"},
    {'h', 2, "Float16Array"},
}};

/** Node's subclass of Uint8Array, which V8 does not know. It is always written as `kOwnBytes`. */
inline constexpr ViewType kNodeBuffer{'N', 1, "Buffer"};

enum ViewFlags : uint8_t { kTracksLength = 1 << 0, kIsOfResizable = 1 << 1 };

struct ErrorType {
  char tag;
  std::string_view name;
};

/** A plain Error has no tag. */
constexpr std::array<ErrorType, 7> kErrorTypes{{
    {'\0', "Error"},
    {'E', "EvalError"},
    {'R', "RangeError"},
    {'F', "ReferenceError"},
    {'S', "SyntaxError"},
    {'T', "TypeError"},
    {'U', "URIError"},
}};

/** A regular expression's flags, from the lowest bit up. The space is V8's own experimental one. */
constexpr std::string_view kRegExpFlags = "gimyus dv";

/** Takes a clone apart. It never reads past the end: from there on it has `failed`, and gives zeros and nothing. */
class Cursor {
 public:
  explicit Cursor(Bytes clone) : at_(clone.data()), end_(at_ + clone.size()) {}

  bool failed() const { return failed_; }
  size_t remaining() const { return end_ - at_; }

  /** Reads the byte exactly once, since it may be in memory that a peer can change. */
  uint8_t next() { return at_ == end_ ? fail() : *static_cast<const volatile uint8_t*>(at_++); }

  bool take(uint8_t tag) {
    if (at_ == end_ || *at_ != tag) return false;
    at_++;
    return true;
  }

  bool takeHeader() { return take(kVersion) && varint() == kFormatVersion; }

  void skipPadding() {
    while (take(kPadding)) {
    }
  }

  uint32_t varint() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 7) {
      const uint8_t byte = next();
      value |= static_cast<uint32_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return shift == 28 && byte > 0xf ? fail() : value;
    }
    return fail();
  }

  int32_t zigzag() {
    const uint32_t value = varint();
    return static_cast<int32_t>((value >> 1) ^ -(value & 1));
  }

  Bytes bytes(size_t count) {
    if (count > remaining()) count = fail();
    return {std::exchange(at_, at_ + count), count};
  }

  double number() {
    double value = 0;
    if (const Bytes stored = bytes(sizeof value); !stored.empty()) std::memcpy(&value, stored.data(), sizeof value);
    return value;
  }

 private:
  uint8_t fail() {
    failed_ = true;
    at_ = end_;
    return 0;
  }

  const uint8_t* at_;
  const uint8_t* end_;
  bool failed_ = false;
};

}  // namespace bulkhead::ipc::clone

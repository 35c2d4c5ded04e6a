#pragma once

#include <array>
#include <string_view>

#include "ipc/base/bytes.h"

// V8's clone format, as its src/objects/value-serializer.cc defines it. It is stable, since browsers store it.
namespace bulkhead::clone {

constexpr uint8_t kFormatVersion = 15;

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
  /** Then a `EmbedderObject`. */
  kEmbedderObject = '\\',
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
enum EmbedderObject : uint8_t {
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

inline constexpr std::array<ViewType, 13> kViewTypes{{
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
inline constexpr std::array<ErrorType, 7> kErrorTypes{{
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

struct BigIntParts {
  bool negative = false;
  /** Little-endian, of any length, and perhaps with zeros at the end. */
  Bytes magnitude;
};

struct BufferView {
  /** One of `kViewTypes`, or `kNodeBuffer`. */
  const ViewType* type = nullptr;
  size_t byteOffset = 0;
  size_t byteLength = 0;
  /** Whether it grows and shrinks with its resizable buffer. */
  bool tracksLength = false;
  bool isOfResizable = false;
};

/** Null if no view's class has that name. */
const ViewType* findViewType(std::string_view name);

/** That of Error, unless `name` is another of the standard ones. */
const ErrorType& errorTypeOf(std::string_view name);

/** Calls `put` with each byte: seven bits of the value, from the lowest up, and whether more follow. */
void encodeVarint(uint64_t value, auto put) {
  for (; value >= 0x80; value >>= 7) put(static_cast<uint8_t>(value | 0x80));
  put(static_cast<uint8_t>(value));
}

}  // namespace bulkhead::clone

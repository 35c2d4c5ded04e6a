#pragma once

#include <cstddef>
#include <cstdint>

// Between contexts, ordinary data goes as a tape. That is V8's format of ipc/clone/format.h, with another header and
// with short forms for what comes again. Only heap_writer.h writes it, and only heap_reader.h reads it.
namespace bulkhead::js::clone {

/** The first byte. The second has `TapeFlags`. */
constexpr uint8_t kTapeHeader = 0xfe;

enum TapeFlags : uint8_t {
  /** Without any, its reader need not number the objects. */
  kHasReferences = 1 << 0,
  /** It ends with a `uint32_t`: about how many kB of the heap its values will take. */
  kIsLarge = 1 << 1,
};

enum TapeTag : uint8_t {
  /** An object with the next shape. Then a count of keys, their size, the keys as strings, and a value for each. */
  kNewShape = 1,
  /** An object. Then the number of an earlier shape, and a value for each of its keys. */
  kKnownShape,
  /** Then a byte that names a slot, and a string, which is also put there. */
  kKeepString,
  /** Then a byte that names a slot. */
  kKeptString,
  /** An array with neither holes nor properties. Then its length, and an `int32_t` for each element. */
  kArrayOfIntegers,
  /** The same with a `double` for each. */
  kArrayOfDoubles,
};

constexpr size_t kStringSlots = 256;

/** Both sides recurse, in the stack that lies beyond V8's limit. V8 takes what is deeper. */
constexpr int kDeepestTape = 400;

}  // namespace bulkhead::js::clone

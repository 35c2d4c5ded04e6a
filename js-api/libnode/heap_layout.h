#pragma once

#include <v8-internal.h>
#include <v8-local-handle.h>

#include <bit>
#include <cstring>
#include <span>

// How V8 lays out the objects that ordinary data is made of. check/heap.cc tries each of these facts.
//
// A `Tagged` is no handle: a collection moves the object, and leaves it stale.
namespace bulkhead::libnode {

/** A small integer ("Smi") in the upper half, or else the address of an object plus one. */
using Tagged = v8::internal::Address;

static_assert(v8::internal::kApiTaggedSize == 8 && v8::internal::kSmiValueSize == 32, "pointers are not compressed");

/** Neither of the two. */
constexpr Tagged kNothing = 2;

constexpr bool isSmi(Tagged value) { return (value & 1) == 0; }
constexpr int32_t smiValue(Tagged smi) { return static_cast<int32_t>(smi >> 32); }
constexpr Tagged toSmi(int32_t value) { return static_cast<Tagged>(value) << 32; }

inline Tagged* wordsOf(Tagged object) { return reinterpret_cast<Tagged*>(object - 1); }
inline Tagged objectAt(const Tagged* words) { return reinterpret_cast<Tagged>(words) + 1; }

template <typename T>
T load(Tagged object, size_t offset) {
  T value;
  std::memcpy(&value, reinterpret_cast<const char*>(wordsOf(object)) + offset, sizeof value);
  return value;
}

/** A handle is the address of a place that holds the value. */
template <typename T>
v8::Local<T> handleTo(const Tagged& place) {
  return std::bit_cast<v8::Local<T>>(&place);
}

template <typename T>
Tagged taggedOf(v8::Local<T> handle) {
  return *std::bit_cast<const Tagged*>(handle);
}

enum class Root : uint8_t {
  kUndefined = v8::internal::Internals::kUndefinedValueRootIndex,
  /** It marks a missing element or entry, and must not be read. */
  kHole = v8::internal::Internals::kTheHoleValueRootIndex,
  kNull = v8::internal::Internals::kNullValueRootIndex,
  kTrue = v8::internal::Internals::kTrueValueRootIndex,
  kFalse = v8::internal::Internals::kFalseValueRootIndex,
  kEmptyString = v8::internal::Internals::kEmptyStringRootIndex,
};

inline Tagged rootOf(v8::Isolate* isolate, Root root) {
  return v8::internal::Internals::GetRoot(isolate, static_cast<int>(root));
}

/** All that are less than `kSymbol` are strings. */
enum class Type : uint16_t {
  kSymbol = 128,
  kBigInt = 129,
  kNumber = 130,
  kOddball = 131,
  kHiddenClass = 278,
  kObject = 1057,
  kDataView = 2059,
  kTypedArray = 2061,
  kArrayBuffer = 2063,
  kMap = 2114,
  kSet = 2115,
  kArray = 2121,
  kDate = 2126,
  kRegExp = 2139,
};

/** How an object keeps its indexed properties. Those between `kHoleyDoubles` and `kLastFrozen` are as `kHoleyValues`.
 */
enum class Elements : uint8_t {
  kSmis = 0,
  kHoleySmis = 1,
  kValues = 2,
  kHoleyValues = 3,
  kDoubles = 4,
  kHoleyDoubles = 5,
  kLastFrozen = 11,
  kDictionary = 13,
};

/** What each object of a hidden class must have in a field. A double is a number that no other field points to. */
enum class Representation : uint8_t { kSmi = 1, kDouble, kPointer, kAny };

/** The attributes of a property. */
struct Details {
  bool isAccessor() const { return (smiValue(bits) & 1) != 0; }
  bool isEnumerable() const { return (smiValue(bits) & (2 << 2)) == 0; }

  // In a hidden class.
  bool isField() const { return (smiValue(bits) & (1 << 5)) == 0; }
  Representation representation() const { return static_cast<Representation>((smiValue(bits) >> 6) & 7); }
  uint32_t field() const { return (smiValue(bits) >> 19) & 1023; }

  /** In a dictionary: it is larger for a property that was added later. */
  uint32_t order() const { return static_cast<uint32_t>(smiValue(bits)) >> 8; }

  Tagged bits;
};

/** A property of a hidden class. */
struct Descriptor {
  /** Otherwise optimised code counts on the hidden class of the value. */
  bool takesAnyClass() const { return fieldType == toSmi(1); }

  Tagged key;
  Details details;
  Tagged fieldType;
};

// The words of an object, after its hidden class.
constexpr size_t kPropertiesWord = 1;
constexpr size_t kElementsWord = 2;
/** The first field of a plain object, the length of an array, the time of a date, or the table of a Map or Set. */
constexpr size_t kOwnWord = 3;
constexpr size_t kBufferOfViewWord = 4;

/** V8 calls it a map. Each object's first word points to one. */
struct HiddenClass {
  static HiddenClass of(Tagged object) { return {wordsOf(object)[0]}; }

  Type type() const { return load<Type>(tagged, 12); }
  size_t words() const { return load<uint8_t>(tagged, 8); }
  size_t firstFieldWord() const { return load<uint8_t>(tagged, 9); }
  /** Further fields are in the list at `kPropertiesWord`. */
  size_t fieldsInObject() const { return words() - firstFieldWord(); }
  Elements elements() const { return static_cast<Elements>(load<uint8_t>(tagged, 15) >> 2); }
  Tagged prototype() const { return wordsOf(tagged)[3]; }
  /** The one that lacks its last property, or else something that is no hidden class. */
  Tagged parent() const { return wordsOf(tagged)[4]; }

  /** Then it has no descriptors, and `kPropertiesWord` is a `Dictionary`. */
  bool isDictionary() const { return (bits() & (1U << 21)) != 0; }
  /** Another has taken its place, for new objects. */
  bool isDeprecated() const { return (bits() & (1U << 24)) != 0; }
  /** Otherwise optimised code counts on its objects keeping it. */
  bool mayBeLeft() const { return (bits() & (1U << 25)) != 0; }

  size_t propertyCount() const { return (bits() >> 10) & 1023; }
  std::span<const Descriptor> descriptors() const {
    return {reinterpret_cast<const Descriptor*>(wordsOf(wordsOf(tagged)[5]) + 4), propertyCount()};
  }

  uint32_t bits() const { return load<uint32_t>(tagged, 16); }

  Tagged tagged;
};

inline Type typeOf(Tagged object) { return HiddenClass::of(object).type(); }

/** A list of values or of doubles, and a string, have their length in word 1 and their contents from here on. */
constexpr size_t kContentsWord = 2;

inline Tagged* contentsOf(Tagged list) { return wordsOf(list) + kContentsWord; }
inline std::span<const Tagged> itemsOf(Tagged list) {
  return {contentsOf(list), static_cast<size_t>(smiValue(wordsOf(list)[1]))};
}

/** In a list of doubles. Other such NaNs have meanings too. */
constexpr uint64_t kHoleAmongDoubles = 0xfff7'ffff'fff7'ffff;

inline double numberOf(Tagged number) { return load<double>(number, 8); }
inline double timeOf(Tagged date) { return load<double>(date, kOwnWord * sizeof(Tagged)); }

// Strings

constexpr bool isString(Type type) { return type < Type::kSymbol; }
constexpr bool isTwoByte(Type string) { return (static_cast<int>(string) & 8) == 0; }
/** No other string has the same characters and is so too. */
constexpr bool isInternalized(Type string) { return (static_cast<int>(string) & 32) == 0; }
/** Its characters are its contents. */
constexpr bool isSequential(Type string) { return (static_cast<int>(string) & 7) == 0; }
/** Its contents are two other strings. */
constexpr bool isJoined(Type string) { return (static_cast<int>(string) & 7) == 1; }

inline uint32_t lengthOfString(Tagged string) { return load<uint32_t>(string, 12); }
/** Word 1 of a string whose hash is not yet known. */
constexpr Tagged headOfString(uint32_t length) { return (static_cast<Tagged>(length) << 32) | 3; }

/** A larger object has pages of its own, and never moves. */
constexpr size_t kLargestMovingObject = 128 * 1024;

// Hash tables

/** The named or indexed properties of an object that has too many or too scattered ones for a list. */
struct Dictionary {
  /** Its key is undefined or the hole if it is not in use. */
  struct Entry {
    Tagged key;
    Tagged value;
    Details details;
  };

  static Dictionary ofNames(Tagged object) { return {wordsOf(object)[kPropertiesWord], 6}; }
  static Dictionary ofIndices(Tagged object) { return {wordsOf(object)[kElementsWord], 4}; }

  size_t size() const { return smiValue(contentsOf(list)[0]); }
  std::span<const Entry> entries() const {
    return {reinterpret_cast<const Entry*>(contentsOf(list) + firstEntry),
            static_cast<size_t>(smiValue(contentsOf(list)[2]))};
  }

  Tagged list;
  size_t firstEntry;
};

/**
 * The table of a Map or Set is a list: its size, how many entries are deleted, how many buckets it has, the last entry
 * of each bucket, and two entries for each bucket. An entry is a key, in a Map its value, and the entry before it in
 * its bucket. Entries are given by number, and -1 is none. A key that is a string must be internalized.
 */
constexpr size_t kFirstBucket = 3;
constexpr size_t kFewestBuckets = 2;

/** Those in use and those that are deleted, in order. `width` is 2 for a Map and 1 for a Set. */
inline std::span<const Tagged> entriesOf(Tagged collection, size_t width) {
  const Tagged* table = contentsOf(wordsOf(collection)[kOwnWord]);
  return {table + kFirstBucket + smiValue(table[2]), (width + 1) * (smiValue(table[0]) + smiValue(table[1]))};
}

/** What such a table knows a small integer by. It is Thomas Wang's hash. */
constexpr uint32_t hashOfSmi(Tagged smi) {
  auto hash = static_cast<uint32_t>(smiValue(smi));
  hash = ~hash + (hash << 15);
  hash ^= hash >> 12;
  hash *= 5;
  hash ^= hash >> 4;
  hash *= 2057;
  return (hash ^ (hash >> 16)) & 0x3fff'ffff;
}

// The collector

/** The part of the young generation that new objects are taken from, by compiled code too. */
struct AllocationArea {
  static AllocationArea& of(v8::Isolate* isolate) {
    return *reinterpret_cast<AllocationArea*>(reinterpret_cast<char*>(isolate) +
                                              v8::internal::Internals::kNewAllocationInfoOffset);
  }

  Tagged* start;
  Tagged* top;
  Tagged* limit;
};

/** Whether the collector has to be told of a pointer that is stored in the object. Compiled code asks the same. */
inline bool isWatched(Tagged object) {
  constexpr size_t kHeapPageBytes = 256 * 1024;
  return (*reinterpret_cast<const uintptr_t*>(object & ~(kHeapPageBytes - 1)) & (1U << 2)) != 0;
}

}  // namespace bulkhead::libnode

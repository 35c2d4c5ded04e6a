#pragma once

#include <v8-context.h>
#include <v8-isolate.h>

#include <cmath>
#include <string>
#include <vector>

#include "ipc/base/bytes.h"
#include "js-api/libnode/roots.h"

namespace bulkhead::libnode {

/**
 * Makes values as V8's compiled code does: it takes room from the young generation, and fills that in. V8's API takes
 * several times as long. A container is made after its contents, which wait on the `stack`. So each pointer is
 * stored in an object that the collector has not yet seen, and it need not be told.
 *
 * Each method may collect, and its result must be on the stack before the next is called. One that gives `kNothing`
 * has left the stack as it was. Any bytes will do as arguments, even some that change meanwhile.
 */
class HeapMaker {
 public:
  /** What is copied or compared with, since V8 does not export it. */
  enum Sample : uint8_t {
    // Hidden classes.
    kNumber,
    kOneByteString,
    kTwoByteString,
    kList,
    kListOfDoubles,
    kArrayOfSmis,
    kArrayOfDoubles,
    kArrayOfValues,
    kArrayWithHoles,
    kMap,
    kMapTable,
    kSet,
    kSetTable,
    // Values.
    kEmptyList,
    kDeletedEntry,
    kObjectPrototype,
    kToJson,
    kSampleCount,
  };

  /** V8 keeps no longer array as a list. */
  static constexpr size_t kLongestArray = 1 << 25;
  /** V8 makes a dictionary of an object that begins with more. */
  static constexpr size_t kMostFields = 127;

  /** For the context that is entered. It `isReady` unless the stack was full. */
  explicit HeapMaker(v8::Isolate* isolate);
  bool isReady() const { return samples_.size() == kSampleCount; }

  Tagged sample(Sample which) const { return samples_[which]; }

  /**
   * Before about `bytes` of objects are made: if they will not fit in the young generation, has V8 collect that now. In
   * their midst it would copy those that are made so far, and conclude that the generation has to grow.
   */
  void expect(size_t bytes);

  Tagged number(double value) {
    if (value >= INT32_MIN && value <= INT32_MAX) {
      const auto whole = static_cast<int32_t>(value);
      if (std::bit_cast<uint64_t>(static_cast<double>(whole)) == std::bit_cast<uint64_t>(value)) return toSmi(whole);
    }
    return fillNumber(allocate(2), value);
  }

  Tagged string(Bytes characters, bool isTwoByte) {
    if (characters.empty() || characters.size() > kLargestInArea) [[unlikely]]
      return rareString(characters, isTwoByte);
    return copyString(characters, isTwoByte);
  }

  /** From packed `int32_t`s. */
  Tagged arrayOfIntegers(Bytes integers);
  Tagged arrayOfDoubles(Bytes doubles);

  // Each of these takes its contents off the stack.

  Tagged array(size_t length, bool hasHoles);

  /**
   * A plain object. `hiddenClass` is a place in some `Roots`, which `classFor` has filled. Gives `kNothing` if the
   * values do not fit it, and then `classFor` has to be asked again.
   */
  Tagged object(const Tagged& hiddenClass, size_t count);

  /** `width` is 2 for a Map and 1 for a Set. */
  Tagged collection(size_t entries, size_t width);

  /** The hidden class of an object with these keys and the values on the stack, if it would have only fields. */
  Tagged classFor(std::span<const std::u16string> keys);

  /** An empty object that can `become` one of that class. */
  Tagged blankFor(const Tagged& hiddenClass);

  /** Gives an empty container the contents of a new one of its kind, which is then garbage. False if it cannot. */
  bool become(Tagged blank, Tagged full) const;

  /** Gives what a call of V8's API returns, or `kNothing` if that is empty. */
  Tagged call(auto function) {
    const v8::HandleScope scope(isolate_);
    const v8::MaybeLocal<v8::Value> result = function();
    return result.IsEmpty() ? kNothing : taggedOf(result.FromMaybe(v8::Local<v8::Value>()));
  }

  Roots stack;

 private:
  static constexpr size_t kLargestInArea = kLargestMovingObject / 2;

  /** Room for several objects, unless it is more than `kLargestInArea`. They must be whole before any other call. */
  Tagged* allocate(size_t words) {
    Tagged* const start = area_.top;
    if (words > kLargestInArea / sizeof(Tagged) || std::cmp_greater(words, area_.limit - start)) [[unlikely]]
      return allocateSlowly(words);
    area_.top = start + words;
    return start;
  }
  Tagged* allocateSlowly(size_t words);

  Tagged fillNumber(Tagged* words, double value) const {
    words[0] = sample(kNumber);
    words[1] = std::bit_cast<Tagged>(value);
    return objectAt(words);
  }

  Tagged copyString(Bytes characters, bool isTwoByte) {
    const size_t count = kContentsWord + ((characters.size() + sizeof(Tagged) - 1) / sizeof(Tagged));
    Tagged* words = allocate(count);
    words[0] = sample(isTwoByte ? kTwoByteString : kOneByteString);
    words[1] = headOfString(characters.size() >> (isTwoByte ? 1 : 0));
    words[count - 1] = 0;
    std::memcpy(words + kContentsWord, characters.data(), characters.size());
    return objectAt(words);
  }
  Tagged rareString(Bytes characters, bool isTwoByte);

  /** `fill` sets its items. */
  Tagged list(Sample hiddenClass, size_t length, auto fill);
  Tagged wrap(Sample hiddenClass, Tagged list, size_t length);
  void internalize(Tagged& string);
  bool linkEntries(std::span<Tagged> contents, size_t width, size_t buckets);
  Tagged collectionByApi(size_t entries, size_t width);

  v8::Isolate* isolate_;
  AllocationArea& area_;
  Roots samples_;
  /** While a collection is made: its buckets, and then each entry's link. */
  std::vector<int32_t> links_;
};

}  // namespace bulkhead::libnode

#include "js-api/clone/heap_writer.h"

#include "js-api/clone/address_numbers.h"
#include "js-api/clone/characters.h"
#include "js-api/clone/own_properties.h"
#include "js-api/clone/tape.h"
#include "js-api/clone/views.h"
#include "js-api/clone/workspace.h"

namespace bulkhead::js::clone {
namespace {

using namespace bulkhead::clone;
using libnode::Elements;
using libnode::handleTo;
using libnode::HeapMaker;
using libnode::HiddenClass;
using libnode::isSmi;
using libnode::Root;
using libnode::Tagged;
using libnode::Type;
using libnode::wordsOf;

constexpr uint32_t kNew = AddressNumbers::kNew;
/** A tag and a varint of 32 bits. */
constexpr size_t kLongestHead = 6;
/** A message with fewer strings does not repay the clearing of the slots. */
constexpr size_t kStringsBeforeSlots = 16;
/** V8 writes no byte for a hole, and so is better for an array that is mostly holes. */
constexpr size_t kMostHoles = 1 << 16;
constexpr uint32_t kNoViewFlags = 0;
constexpr size_t kBytesOfObject = 56;
constexpr size_t kLargeValue = 256 * kKiB;

/** In a large value most of the time goes on waiting for memory. This lets the waits for siblings overlap. */
void prefetch(Tagged value) {
  if (!isSmi(value)) __builtin_prefetch(wordsOf(value));
}

/** Nothing may collect while one of these writes, so it calls only those of V8's functions that allocate nothing. */
class HeapWriter {
 public:
  HeapWriter(const Realm& realm, const HeapMaker& heap, SpareMemory& spare, Output& out, bool isTape, size_t maxBytes)
      : isolate_(realm.isolate()),
        mark_(realm.platformMark.Get(isolate_)),
        heap_(heap),
        out_(out),
        isTape_(isTape),
        maxBytes_(maxBytes),
        ids_(spare) {}

  bool write(Value value, std::span<const Value> transferred) {
    for (const Value buffer : transferred) transferred_.findOrAdd(libnode::taggedOf(buffer));
    put(isTape_ ? kTapeHeader : uint8_t{kVersion});
    put(isTape_ ? 0 : kFormatVersion);
    if (!writeValue(libnode::taggedOf(value)) || !lendStrings()) return false;
    if (isTape_) putEstimate();
    return out_.size() <= maxBytes_;
  }

 private:
  /** How the objects of one hidden class are written. */
  struct Plan {
    /** Its part of `fields_`. */
    uint32_t first;
    uint32_t count;
    /** Its number on the tape. */
    uint32_t shape = kNew;
  };

  struct Field {
    Tagged key;
    int32_t place;
  };

  struct LentString {
    size_t loan;
    v8::Local<v8::String> string;
    bool isTwoByte;
  };

  Tagged root(Root which) const { return libnode::rootOf(isolate_, which); }

  // These return true, so that they can end a method.

  bool put(uint8_t tag) {
    out_.bytes.push(tag);
    return true;
  }

  static uint8_t* putVarintAt(uint8_t* at, uint32_t value) {
    encodeVarint(value, [&](uint8_t byte) { *at++ = byte; });
    return at;
  }

  bool putVarint(uint32_t value) {
    out_.bytes.commit(putVarintAt(out_.bytes.reserve(kLongestHead), value));
    return true;
  }

  /** Returns the room for `more` bytes that follow. */
  uint8_t* putHead(uint8_t tag, uint32_t value, size_t more = 0) {
    uint8_t* at = out_.bytes.reserve(kLongestHead + more);
    *at = tag;
    at = putVarintAt(at + 1, value);
    out_.bytes.commit(at + more);
    return at;
  }

  bool put(uint8_t tag, uint32_t value) {
    putHead(tag, value);
    return true;
  }

  bool putInteger(int32_t value) {
    return put(kInt32, (static_cast<uint32_t>(value) << 1) ^ static_cast<uint32_t>(value >> 31));
  }

  bool putDouble(uint8_t tag, double value) {
    uint8_t* at = out_.bytes.extend(1 + sizeof value);
    *at = tag;
    std::memcpy(at + 1, &value, sizeof value);
    return true;
  }

  /** The reader can prepare for a large value. Loans are left out, since they get memory of their own. */
  void putEstimate() {
    const size_t bytes = (2 * out_.bytes.size()) + (kBytesOfObject * ids_.size());
    if (bytes < kLargeValue) return;
    out_.bytes[1] |= kIsLarge;
    out_.append(bytesOf(static_cast<uint32_t>(bytes / kKiB)));
  }

  bool hasRoomFor(size_t bytes) const { return out_.bytes.size() + bytes <= maxBytes_; }

  [[gnu::always_inline]] bool writeValue(Tagged value) {
    if (isSmi(value)) return putInteger(libnode::smiValue(value));
    const Type type = libnode::typeOf(value);
    if (libnode::isString(type)) return (isTape_ && isKept(value)) || writeString(value);
    if (type == Type::kNumber) return putDouble(kDouble, libnode::numberOf(value));
    if (type == Type::kOddball) return writeOddball(value);
    if (depth_ == kDeepestTape) return false;
    depth_++;
    const bool isWritten = type == Type::kObject ? writeObject(value) : writeOther(value, type);
    depth_--;
    return isWritten;
  }

  [[gnu::noinline]] bool writeOne(Tagged value) { return writeValue(value); }

  bool writeOddball(Tagged value) {
    if (value == root(Root::kNull)) return put(kNull);
    if (value == root(Root::kTrue)) return put(kTrue);
    if (value == root(Root::kFalse)) return put(kFalse);
    return value == root(Root::kUndefined) && put(kUndefined);
  }

  [[gnu::always_inline]] bool writeOther(Tagged value, Type type) {
    if (type == Type::kArray) return isRepeated(value) || writeArray(value);
    return writeLessCommon(value, type);
  }

  [[gnu::noinline]] bool writeLessCommon(Tagged value, Type type) {
    switch (type) {
      case Type::kBigInt:
        return writeBigInt(handleTo<v8::BigInt>(value));
      case Type::kDate:
        return isRepeated(value) || putDouble(kDate, libnode::timeOf(value));
      case Type::kRegExp:
        return isRepeated(value) || writeRegExp(handleTo<v8::RegExp>(value));
      case Type::kMap:
        return isRepeated(value) || writeCollection(value, 2, kBeginMap, kEndMap);
      case Type::kSet:
        return isRepeated(value) || writeCollection(value, 1, kBeginSet, kEndSet);
      case Type::kArrayBuffer:
        return isRepeated(value) || writeBuffer(value, {});
      case Type::kTypedArray:
      case Type::kDataView:
        return isTape_ && writeView(value);
      default:
        return false;
    }
  }

  /** Writes a reference if the object has come before, and else gives it its id. */
  [[gnu::always_inline]] bool isRepeated(Tagged object) {
    const uint32_t id = ids_.findOrAdd(object);
    return id != kNew && putReference(id);
  }

  bool putReference(uint32_t id) {
    if (isTape_) out_.bytes[1] |= kHasReferences;
    return put(kReference, id);
  }

  // Strings

  /** Writes its slot if it is in one. If not, the string has to follow. */
  [[gnu::always_inline]] bool isKept(Tagged string) {
    if (strings_ < kStringsBeforeSlots) {
      if (++strings_ == kStringsBeforeSlots) slots_.fill(0);
      return false;
    }
    const uint8_t slot = (string * 0x9e37'79b9'7f4a'7c15) >> 56;
    const bool isThere = std::exchange(slots_[slot], string) == string;
    uint8_t* at = out_.bytes.extend(2);
    at[0] = isThere ? kKeptString : kKeepString;
    at[1] = slot;
    return isThere;
  }

  static uint8_t tagOfString(bool isTwoByte) { return isTwoByte ? kTwoByteString : kOneByteString; }

  /** For one that is not joined. */
  [[gnu::always_inline]] bool putString(Tagged string) {
    const Type type = libnode::typeOf(string);
    const uint32_t length = libnode::lengthOfString(string);
    if (!libnode::isSequential(type) || libnode::isTwoByte(type) || length - 1 >= 2 * sizeof(Tagged))
      return putText(string);
    // Most are this short, and their contents are whole words.
    uint8_t* at = out_.bytes.reserve(2 + (2 * sizeof(Tagged)));
    at[0] = kOneByteString;
    at[1] = length;
    std::memcpy(at + 2, libnode::contentsOf(string), sizeof(Tagged));
    std::memcpy(at + 2 + sizeof(Tagged), libnode::contentsOf(string) + ((length - 1) / sizeof(Tagged)), sizeof(Tagged));
    out_.bytes.commit(at + 2 + length);
    return true;
  }

  [[gnu::noinline]] bool putText(Tagged string) {
    const auto [bytes, isTwoByte] = textOf(isolate_, string);
    if (!hasRoomFor(bytes.size())) return false;
    std::memcpy(putHead(tagOfString(isTwoByte), bytes.size(), bytes.size()), bytes.data(), bytes.size());
    return true;
  }

  [[gnu::always_inline]] bool writeString(Tagged string) {
    const bool isLarge = libnode::lengthOfString(string) > libnode::kLargestMovingObject;
    if (isLarge || libnode::isJoined(libnode::typeOf(string))) [[unlikely]]
      return writeRareString(string, isLarge);
    return putString(string);
  }

  [[gnu::noinline]] bool writeRareString(Tagged string, bool isLarge) {
    const Type type = libnode::typeOf(string);
    const bool isTwoByte = libnode::isJoined(type) ? libnode::isTwoByte(type) : textOf(isolate_, string).isTwoByte;
    const size_t size = size_t{libnode::lengthOfString(string)} * (isTwoByte ? 2 : 1);
    if (!hasRoomFor(size)) return false;
    uint8_t* room = putHead(tagOfString(isTwoByte), size, isLarge ? 0 : size);
    if (isLarge) {
      lentStrings_.push(out_.loans.size(), v8::Local<v8::String>::New(isolate_, handleTo<v8::String>(string)),
                        isTwoByte);
      out_.loans.push_back({out_.bytes.size(), {}, nullptr});
    } else {
      copyJoined(isolate_, string, {room, size});
    }
    return true;
  }

  /** Last of all, since making a string flat may collect. Its characters are then too large to move. */
  bool lendStrings() {
    return std::ranges::all_of(lentStrings_, [&](const LentString& lent) {
      const Text text = flatTextOf(isolate_, lent.string);
      out_.loans[lent.loan].bytes = text.bytes;
      return text.isTwoByte == lent.isTwoByte;
    });
  }

  // Objects

  /** Null if its objects are not ordinary. It stays in place until the next call. */
  [[gnu::always_inline]] Plan* planFor(Tagged object) {
    const uint32_t known = hiddenClasses_.findOrAdd(HiddenClass::of(object).tagged);
    return known != kNew ? &plans_[known] : makePlan(object);
  }

  [[gnu::noinline]] Plan* makePlan(Tagged object) {
    if (isMarked(object)) return nullptr;
    if (!isTape_ && libnode::typeOf(object) == Type::kObject && !isPlainForHost(object)) return nullptr;
    const auto first = static_cast<uint32_t>(fields_.size());
    for (const libnode::Descriptor& property : HiddenClass::of(object).descriptors()) {
      if (!isCloned(property.key, property.details)) continue;
      if (property.details.isAccessor() || !property.details.isField()) return nullptr;
      fields_.push(property.key, placeOfField(HiddenClass::of(object), property.details.field()));
    }
    plans_.push(first, static_cast<uint32_t>(fields_.size() - first));
    return plans_.end() - 1;
  }

  bool isMarked(Tagged object) const {
    if (mark_.IsEmpty()) return false;
    const Tagged mark = libnode::taggedOf(mark_.As<v8::Value>());
    return hasKey(isolate_, object, [mark](Tagged key) { return key == mark; });
  }

  bool isPlainForHost(Tagged object) const {
    const Tagged objectPrototype = heap_.sample(HeapMaker::kObjectPrototype);
    const Tagged prototype = HiddenClass::of(object).prototype();
    const bool isInstance = prototype != objectPrototype && prototype != root(Root::kNull);
    const auto isSpecial = [&](Tagged key) {
      return !libnode::isString(libnode::typeOf(key)) || (isInstance && key == heap_.sample(HeapMaker::kToJson));
    };
    for (; object != root(Root::kNull); object = HiddenClass::of(object).prototype()) {
      if (libnode::typeOf(object) != Type::kObject && object != objectPrototype) return false;
      if (hasKey(isolate_, object, isSpecial)) return false;
      if (!isInstance) break;
    }
    return true;
  }

  [[gnu::noinline]] bool writeObject(Tagged object) {
    if (isRepeated(object)) return true;
    const bool hasElements = wordsOf(object)[libnode::kElementsWord] != heap_.sample(HeapMaker::kEmptyList);
    if (!isTape_ || hasElements || HiddenClass::of(object).isDictionary()) return writeWithKeys(object);
    Plan* plan = planFor(object);
    if (plan == nullptr) return false;
    if (plan->shape != kNew) {
      put(kKnownShape, plan->shape);
    } else if (!putNewShape(*plan)) {
      return writeWithKeys(object);
    }
    const Tagged* words = wordsOf(object);
    for (size_t i = libnode::kOwnWord; i < HiddenClass::of(object).words(); i++) prefetch(words[i]);
    for (uint32_t i = plan->first, end = i + plan->count; i < end; i++) {
      if (!writeValue(fieldAt(object, fields_[i].place))) return false;
    }
    return true;
  }

  /** False if its keys are too many or too long. */
  [[gnu::noinline]] bool putNewShape(Plan& plan) {
    if (plan.count > HeapMaker::kMostFields) return false;
    const size_t start = out_.bytes.size();
    // The size comes before the keys, so it gets a varint of two bytes, however small it turns out.
    putHead(kNewShape, plan.count, 2);
    const size_t firstKey = out_.bytes.size();
    for (const Field& field : fields_.from(plan.first).first(plan.count)) putString(field.key);
    const size_t size = out_.bytes.size() - firstKey;
    if (size >= 1 << 14) {
      out_.bytes.truncate(start);
      return false;
    }
    out_.bytes[firstKey - 2] = size | 0x80;
    out_.bytes[firstKey - 1] = size >> 7;
    plan.shape = shapes_++;
    return true;
  }

  [[gnu::noinline]] bool writeWithKeys(Tagged object) {
    if (HiddenClass::of(object).isDictionary() && (isTape_ ? isMarked(object) : !isPlainForHost(object))) return false;
    uint32_t count = 0;
    return put(kBeginObject) && writeIndexed(object, count) && writeNamed(object, count) && put(kEndObject, count) &&
           hasRoomFor(0);
  }

  bool writeIndexed(Tagged object, uint32_t& count) {
    const Elements kind = HiddenClass::of(object).elements();
    if (kind == Elements::kDictionary) return writeEntries(libnode::Dictionary::ofIndices(object), count);
    if (kind == Elements::kDoubles || kind == Elements::kHoleyDoubles || kind > Elements::kLastFrozen) return false;
    const auto elements = libnode::itemsOf(wordsOf(object)[libnode::kElementsWord]);
    for (const Tagged& element : elements) {
      if (element == root(Root::kHole)) continue;
      count++;
      if (!putInteger(static_cast<int32_t>(&element - elements.data())) || !writeOne(element)) return false;
    }
    return true;
  }

  bool writeNamed(Tagged object, uint32_t& count) {
    if (HiddenClass::of(object).isDictionary()) return writeEntries(libnode::Dictionary::ofNames(object), count);
    const Plan* plan = planFor(object);
    if (plan == nullptr) return false;
    count += plan->count;
    for (uint32_t i = plan->first, end = i + plan->count; i < end; i++) {
      if (!putString(fields_[i].key) || !writeValue(fieldAt(object, fields_[i].place))) return false;
    }
    return true;
  }

  [[gnu::noinline]] bool writeEntries(libnode::Dictionary dictionary, uint32_t& count) {
    OrderedEntries entries;
    if (!entries.collect(isolate_, dictionary)) return false;
    count += entries.size();
    for (size_t i = 0; i < entries.size(); i++) {
      if (i + 4 < entries.size()) {
        prefetch(entries[i + 4].key);
        prefetch(entries[i + 4].value);
      }
      const Tagged key = entries[i].key;
      if (!(isSmi(key) ? putInteger(libnode::smiValue(key)) : putString(key))) return false;
      if (!writeValue(entries[i].value)) return false;
    }
    return true;
  }

  // Arrays

  [[gnu::noinline]] bool writeArray(Tagged array) {
    const HiddenClass hiddenClass = HiddenClass::of(array);
    const Elements kind = hiddenClass.elements();
    if (kind > Elements::kLastFrozen) return false;
    const uint32_t length = libnode::smiValue(wordsOf(array)[libnode::kOwnWord]);
    if (length > HeapMaker::kLongestArray || !hasRoomFor(length)) return false;
    const std::span<const Tagged> elements(libnode::contentsOf(wordsOf(array)[libnode::kElementsWord]), length);
    const bool hasDoubles = kind == Elements::kDoubles || kind == Elements::kHoleyDoubles;
    // The one that each has is `length`.
    const bool hasProperties = hiddenClass.propertyCount() != 1;
    if (isTape_ && !hasProperties) {
      if (kind == Elements::kSmis || (kind == Elements::kHoleySmis && std::ranges::all_of(elements, isSmi)))
        return putIntegers(elements);
      if (kind == Elements::kDoubles || (hasDoubles && std::ranges::none_of(elements, isNan)))
        return putDoubles(elements);
    }
    put(kBeginDenseArray, length);
    for (size_t i = 0; i < length; i++) {
      const Tagged element = elements[i];
      if (i + 2 < length && !hasDoubles) prefetch(elements[i + 2]);
      if (!(hasDoubles ? writeDoubleElement(element) : writeElement(element))) return false;
    }
    uint32_t count = 0;
    return (!hasProperties || writeNamed(array, count)) && put(kEndDenseArray, count) && putVarint(length);
  }

  static bool isNan(Tagged bits) { return std::isnan(std::bit_cast<double>(bits)); }

  bool putHole() { return isTape_ && ++holes_ <= kMostHoles && put(kHole); }

  [[gnu::always_inline]] bool writeElement(Tagged element) {
    return element == root(Root::kHole) ? putHole() : writeValue(element);
  }

  bool writeDoubleElement(Tagged bits) {
    if (bits == libnode::kHoleAmongDoubles) return putHole();
    // Arithmetic gives only quiet NaNs. V8 has uses of its own for the others.
    constexpr Tagged kQuiet = Tagged{1} << 51;
    return (!isNan(bits) || (bits & kQuiet) != 0) && putDouble(kDouble, std::bit_cast<double>(bits));
  }

  bool putIntegers(std::span<const Tagged> elements) {
    uint8_t* at = putHead(kArrayOfIntegers, elements.size(), elements.size() * sizeof(int32_t));
    for (const Tagged element : elements) {
      const int32_t value = libnode::smiValue(element);
      std::memcpy(std::exchange(at, at + sizeof value), &value, sizeof value);
    }
    return true;
  }

  bool putDoubles(std::span<const Tagged> elements) {
    std::memcpy(putHead(kArrayOfDoubles, elements.size(), elements.size_bytes()), elements.data(),
                elements.size_bytes());
    return true;
  }

  // The rest

  bool writeCollection(Tagged collection, size_t width, Tag begin, Tag end) {
    put(begin);
    uint32_t count = 0;
    const auto entries = libnode::entriesOf(collection, width);
    for (size_t i = 0; i < entries.size(); i += width + 1) {
      if (entries[i] == heap_.sample(HeapMaker::kDeletedEntry)) continue;
      for (const Tagged part : entries.subspan(i, width)) {
        if (!writeValue(part)) return false;
      }
      count += width;
    }
    return put(end, count);
  }

  [[gnu::noinline]] bool writeBigInt(v8::Local<v8::BigInt> value) {
    int count = value->WordCount();
    int sign = 0;
    Scratch<uint64_t, 4> words;
    value->ToWordsArray(&sign, &count, words.extend(count));
    const size_t size = words.size() * sizeof(uint64_t);
    std::memcpy(putHead(kBigInt, (size << 1) | sign, size), words.begin(), size);
    return hasRoomFor(0);
  }

  bool writeRegExp(v8::Local<v8::RegExp> regExp) {
    return put(kRegExp) && writeString(libnode::taggedOf(regExp->GetSource())) && putVarint(regExp->GetFlags());
  }

  /** A small typed array may have its contents in the heap, and then its buffer knows nothing of them. */
  [[gnu::noinline]] bool writeBuffer(const Tagged& tagged, v8::Local<v8::ArrayBufferView> view) {
    const auto buffer = handleTo<v8::ArrayBuffer>(tagged);
    if (buffer->IsSharedArrayBuffer() || buffer->IsResizableByUserJavaScript() || buffer->WasDetached()) return false;
    if (const uint32_t index = transferred_.find(tagged); index != kNew) return put(kTransferredBuffer, index);
    const bool isInHeap = !view.IsEmpty() && !view->HasBuffer();
    const size_t size = isInHeap ? view->ByteLength() : buffer->ByteLength();
    if (size > UINT32_MAX || !hasRoomFor(size)) return false;
    if (isInHeap) return view->CopyContents(putHead(kBuffer, size, size), size) == size;
    put(kBuffer, size);
    out_.appendContents(buffer);
    return true;
  }

  /** The buffer comes first, and so does its id. */
  [[gnu::noinline]] bool writeView(const Tagged& tagged) {
    if (const uint32_t id = ids_.find(tagged); id != kNew) return putReference(id);
    const auto view = handleTo<v8::ArrayBufferView>(tagged);
    const Tagged buffer = wordsOf(tagged)[libnode::kBufferOfViewWord];
    if (!isRepeated(buffer) && !writeBuffer(buffer, view)) return false;
    ids_.findOrAdd(tagged);
    if (view->ByteOffset() + view->ByteLength() > UINT32_MAX) return false;
    return put(kView) && put(viewTypeOf(view).tag) && putVarint(view->ByteOffset()) && putVarint(view->ByteLength()) &&
           putVarint(kNoViewFlags);
  }

  v8::Isolate* isolate_;
  v8::Local<v8::Private> mark_;
  const HeapMaker& heap_;
  Output& out_;
  const bool isTape_;
  const size_t maxBytes_;
  int depth_ = 0;
  uint32_t shapes_ = 0;
  size_t strings_ = 0;
  size_t holes_ = 0;
  AddressNumbers ids_;
  AddressNumbers transferred_;
  /** These number the plans. */
  AddressNumbers hiddenClasses_;
  Scratch<Plan, 8> plans_;
  Scratch<Field, 32> fields_;
  Scratch<LentString, 1> lentStrings_;
  /** Once there have been `kStringsBeforeSlots`. */
  std::array<Tagged, kStringSlots> slots_;
};

bool write(Realm& realm, Value value, std::span<const Value> transferred, bool isTape, size_t maxBytes, Output& out) {
  const BorrowedWorkspace workspace(realm);
  // Between calls a sandbox is outside its event loop, which is what lets go of spare memory.
  SpareMemory forOneCall;
  SpareMemory& spare = isTape ? realm.buffers.spare : forOneCall;
  try {
    if (workspace.isReady() &&
        HeapWriter(realm, (*workspace).heap, spare, out, isTape, maxBytes).write(value, transferred))
      return true;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): V8 will find the same, and tell the script.
  }
  out.clear();
  return false;
}

}  // namespace

bool writeTape(Realm& realm, Value value, std::span<const Value> transferred, Output& out) {
  return write(realm, value, transferred, /*isTape=*/true, SIZE_MAX, out);
}

bool writePlainForHost(Realm& realm, Value value, size_t maxBytes, Output& out) {
  return write(realm, value, {}, /*isTape=*/false, maxBytes, out);
}

}  // namespace bulkhead::js::clone

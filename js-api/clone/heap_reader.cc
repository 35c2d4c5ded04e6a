#include "js-api/clone/heap_reader.h"

#include "ipc/base/mapping.h"
#include "ipc/clone/scanner.h"
#include "js-api/clone/by_api.h"
#include "js-api/clone/tape.h"
#include "js-api/clone/views.h"
#include "js-api/clone/workspace.h"

namespace bulkhead::js::clone {
namespace {

using namespace bulkhead::clone;
using libnode::handleTo;
using libnode::HeapMaker;
using libnode::isSmi;
using libnode::kNothing;
using libnode::Root;
using libnode::Tagged;

/** V8 ends the process if it is asked for a far larger table in one step. */
constexpr size_t kLargestDictionary = 1 << 20;
/** A buffer of this size often gets new pages, and one call for all of them costs less than their faults. */
constexpr size_t kSmallestPopulated = 2 * kMiB;

/**
 * Each method that gives a `Tagged` may collect, and gives `kNothing` to end the read. The result has to be put in some
 * `Roots` before the next such call.
 */
class HeapReader {
 public:
  HeapReader(Realm& realm, Workspace& workspace, Bytes clone, std::span<const v8::Local<v8::ArrayBuffer>> transferred,
             std::span<const Loan> loans)
      : clone_(clone),
        in_(clone),
        realm_(realm),
        isolate_(realm.isolate()),
        heap_(workspace.heap),
        shapes_(workspace.shapes),
        objects_(workspace.objects),
        strings_(workspace.strings),
        transferred_(transferred),
        loans_(loans) {}
  HeapReader(const HeapReader&) = delete;
  HeapReader& operator=(const HeapReader&) = delete;

  ~HeapReader() {
    heap_.stack.clear();
    objects_.clear();
    strings_.clear();
    shapes_.trim();
  }

  Value readAll() {
    uint8_t flags = kHasReferences;
    if (in_.take(kTapeHeader)) {
      flags = in_.next();
    } else {
      in_.expectHeader();
    }
    keepsIds_ = (flags & kHasReferences) != 0;
    uint32_t kibibytes = 0;
    const size_t trailer = (flags & kIsLarge) != 0 ? sizeof kibibytes : 0;
    if (trailer > 0 && clone_.size() > trailer) {
      std::memcpy(&kibibytes, clone_.last(trailer).data(), trailer);
      // It is the sender's word, so a short tape must not buy a collection.
      heap_.expect(std::min(kibibytes * kKiB, 32 * clone_.size()));
    }
    if (!readValues(1)) return {};
    in_.bytes(trailer);
    in_.expectEnd();
    return in_.failed() ? Value() : Value::New(isolate_, handleTo<v8::Value>(heap_.stack[0]));
  }

 private:
  /** The keys of an object, as strings in a clone. */
  struct Shape {
    Bytes keys;
    uint32_t count;
    /** In `shapes_`. */
    uint32_t number = Shapes::kNotKept;
  };

  /** What stands for a container in `objects_` while its contents are read. From zero on, it is one of `tapeShapes_`.
   */
  enum Open : int8_t { kOpenObject = -1, kOpenArray = -2, kOpenMap = -3, kOpenSet = -4 };

  Tagged root(Root which) const { return libnode::rootOf(isolate_, which); }

  /** For a call that can throw. */
  Tagged callCatching(auto function) {
    const v8::TryCatch ignored(isolate_);
    return heap_.call([&] { return function(realm_.context()); });
  }

  /** Puts them on the stack. Holes may be among them if `hasHoles` is given. */
  [[gnu::noinline]] bool readValues(size_t count, bool* hasHoles = nullptr) {
    if (depth_ > kDeepestTape) return false;
    depth_++;
    for (; count > 0; count--) {
      const Tagged value = readValue(hasHoles);
      if (value == kNothing) return false;
      heap_.stack.push(value);
    }
    depth_--;
    return true;
  }

  [[gnu::always_inline]] Tagged readValue(bool* hasHoles) {
    switch (const uint8_t tag = in_.tag()) {
      case kUndefined:
        return root(Root::kUndefined);
      case kNull:
        return root(Root::kNull);
      case kTrue:
        return root(Root::kTrue);
      case kFalse:
        return root(Root::kFalse);
      case kInt32:
        return libnode::toSmi(in_.zigzag());
      case kDouble:
        return heap_.number(in_.number());
      case kOneByteString:
      case kTwoByteString:
        return readString(tag);
      case kKeepString:
        return readAndKeepString();
      case kKeptString:
        return keptString(in_.next());
      case kKnownShape:
        return readShapedObject(in_.varint());
      case kBeginDenseArray:
        return readArray();
      case kHole:
        if (hasHoles == nullptr) return kNothing;
        *hasHoles = true;
        return root(Root::kHole);
      default:
        return readLessCommon(tag);
    }
  }

  [[gnu::noinline]] Tagged readLessCommon(uint8_t tag) {
    switch (tag) {
      case kNewShape:
        return readNewShape();
      case kBeginObject:
        return readObjectWithKeys();
      case kArrayOfIntegers:
        return remember(heap_.arrayOfIntegers(in_.bytes(sizeof(int32_t) * in_.varint())));
      case kArrayOfDoubles:
        return remember(heap_.arrayOfDoubles(in_.bytes(sizeof(double) * in_.varint())));
      case kReference:
        return viewOr(referTo(in_.varint()));
      case kDate:
        return remember(heap_.call([&] { return v8::Date::New(realm_.context(), in_.number()); }));
      case kBeginMap:
        return readCollection(kOpenMap, 2, kEndMap);
      case kBeginSet:
        return readCollection(kOpenSet, 1, kEndSet);
      case kBigInt:
        return readBigInt();
      case kRegExp:
        return remember(readRegExp());
      case kBuffer:
        return viewOr(remember(readBuffer()));
      case kTransferredBuffer: {
        const uint32_t index = in_.varint();
        return index < transferred_.size() ? viewOr(remember(libnode::taggedOf(transferred_[index]))) : kNothing;
      }
      default:
        return kNothing;
    }
  }

  // Strings

  /** A size, and that many bytes. */
  [[gnu::always_inline]] Bytes readContents() {
    const size_t size = in_.varint();
    if (loans_.empty() || loans_.front().position != in_.position()) [[likely]]
      return in_.bytes(size);
    return std::exchange(loans_, loans_.subspan(1)).front().bytes;
  }

  [[gnu::always_inline]] Tagged readString(uint8_t tag) {
    const Bytes characters = readContents();
    if (tag != kOneByteString && (tag != kTwoByteString || characters.size() % 2 != 0)) return kNothing;
    return heap_.string(characters, tag == kTwoByteString);
  }

  Tagged readAndKeepString() {
    const uint8_t slot = in_.next();
    while (strings_.size() <= slot) strings_.push(libnode::toSmi(0));
    const Tagged string = readString(in_.next());
    if (string != kNothing) strings_[slot] = string;
    return string;
  }

  Tagged keptString(uint8_t slot) const {
    return slot < strings_.size() && !isSmi(strings_[slot]) ? strings_[slot] : kNothing;
  }

  // Ids and references

  Tagged remember(Tagged object) {
    if (keepsIds_ && object != kNothing) objects_.push(object);
    return object;
  }

  /** Returns the id of a container. */
  size_t begin(int32_t open) {
    const size_t id = objects_.size();
    if (keepsIds_) objects_.push(libnode::toSmi(open));
    return id;
  }

  Tagged end(size_t id, Tagged container) {
    if (!keepsIds_ || container == kNothing) return container;
    return isSmi(objects_[id]) ? objects_[id] = container : fillBlank(id, container);
  }

  /** A container is made after its contents. So if they refer to it they get a blank, which is filled at its end. */
  Tagged referTo(uint32_t id) {
    if (id >= objects_.size()) return kNothing;
    if (!isSmi(objects_[id])) return objects_[id];
    const Tagged blank = makeBlank(libnode::smiValue(objects_[id]));
    if (blank != kNothing) objects_[id] = blank;
    return blank;
  }

  Tagged makeBlank(int32_t open) {
    if (open == kOpenArray) return heap_.array(0, false);
    if (open == kOpenMap || open == kOpenSet) return heap_.collection(0, open == kOpenMap ? 2 : 1);
    if (open != kOpenObject && tapeShapes_[open].number != Shapes::kNotKept) {
      const Tagged& hiddenClass = shapes_.hiddenClass(tapeShapes_[open].number);
      if (const Tagged blank = isSmi(hiddenClass) ? kNothing : heap_.blankFor(hiddenClass); blank != kNothing)
        return blank;
    }
    return heap_.call([&] { return v8::Object::New(isolate_); });
  }

  [[gnu::noinline]] Tagged fillBlank(size_t id, Tagged full) {
    if (heap_.become(objects_[id], full)) return objects_[id];
    heap_.stack.push(full);
    const Tagged filled = callCatching([&](v8::Local<v8::Context> context) {
      const auto blank = handleTo<v8::Object>(objects_[id]);
      return copyContents(context, handleTo<v8::Object>(heap_.stack.last(1)[0]), blank) ? Value(blank) : Value();
    });
    heap_.stack.pop();
    return filled;
  }

  // Objects

  static void readKey(Scanner& in, auto& keys) {
    const uint8_t tag = in.tag();
    const Bytes name = tag == kOneByteString ? in.bytes(in.varint()) : in.text(tag).bytes;
    keys.push(name.data(), name.size(), tag != kOneByteString);
  }

  Tagged readNewShape() {
    const uint32_t count = in_.varint();
    const Bytes keys = in_.bytes(in_.varint());
    if (count > HeapMaker::kMostFields) return kNothing;
    tapeShapes_.push(keys, count);
    return readShapedObject(tapeShapes_.size() - 1);
  }

  [[gnu::always_inline]] Tagged readShapedObject(uint32_t index) {
    if (index >= tapeShapes_.size()) return kNothing;
    const size_t id = begin(static_cast<int32_t>(index));
    return readValues(tapeShapes_[index].count) ? end(id, makeObject(tapeShapes_[index])) : kNothing;
  }

  /** Takes its values off the stack. */
  Tagged makeObject(Shape& shape) {
    if (shape.number == Shapes::kNotKept) [[unlikely]]
      shape.number = shapes_.find(shape.keys);
    if (shape.number != Shapes::kNotKept) [[likely]] {
      const Tagged& hiddenClass = shapes_.hiddenClass(shape.number);
      const Tagged object = isSmi(hiddenClass) ? kNothing : heap_.object(hiddenClass, shape.count);
      if (object != kNothing) [[likely]]
        return object;
    }
    return makeUnexpectedObject(shape);
  }

  /** The first of its shape, one with a new kind of value in some field, or one that has more than fields. */
  [[gnu::noinline]] Tagged makeUnexpectedObject(const Shape& shape) {
    Scratch<Key, 8> keys;
    Scanner names(shape.keys);
    while (keys.size() < shape.count) readKey(names, keys);
    names.expectEnd();
    if (names.failed()) return kNothing;
    if (shape.number != Shapes::kNotKept && shapes_.hiddenClass(shape.number) != Shapes::kHasNone) {
      std::vector<std::u16string> copies;
      for (const Key& key : keys) copies.push_back(copyOf(key.name()));
      const Tagged found = heap_.classFor(copies);
      const Tagged& hiddenClass = shapes_.hiddenClass(shape.number) = found == kNothing ? Shapes::kHasNone : found;
      const Tagged object = found == kNothing ? kNothing : heap_.object(hiddenClass, shape.count);
      if (object != kNothing) return object;
    }
    return withProperties(heap_.call([&] { return v8::Object::New(isolate_); }), keys.from(0));
  }

  /** Takes their values off the stack. */
  Tagged withProperties(Tagged object, std::span<const Key> keys) {
    if (object == kNothing || keys.empty()) return object;
    const Tagged result = callCatching([&](v8::Local<v8::Context> context) {
      const auto handle = v8::Local<v8::Object>::New(isolate_, handleTo<v8::Object>(object));
      return defineProperties(context, handle, keys, heap_.stack.last(keys.size())) ? Value(handle) : Value();
    });
    heap_.stack.drop(keys.size());
    return result;
  }

  [[gnu::noinline]] Tagged readObjectWithKeys() {
    const size_t id = begin(kOpenObject);
    const size_t first = keys_.size();
    while (const std::optional<uint32_t> index = in_.takeIndex()) {
      keys_.push(Key{.index = *index});
      if (!readValues(1)) return kNothing;
    }
    const size_t firstName = keys_.size();
    if (!readNamed(kEndObject)) return kNothing;
    in_.expectCount(keys_.size() - first);
    const Tagged object = withProperties(makeNamed(keys_.from(firstName)), keys_.from(first).first(firstName - first));
    keys_.truncate(first);
    return end(id, object);
  }

  /** Adds to `keys_` and to the stack. */
  bool readNamed(Tag endTag) {
    while (!in_.take(endTag)) {
      readKey(in_, keys_);
      if (!readValues(1)) return false;
    }
    return true;
  }

  /** Takes the values off the stack. */
  [[gnu::noinline]] Tagged makeNamed(std::span<const Key> keys) {
    if (keys.size() > kLargestDictionary)
      return withProperties(heap_.call([&] { return v8::Object::New(isolate_); }), keys);
    if (keys.size() > HeapMaker::kMostFields) {
      const Tagged dictionary = heap_.call([&] {
        const Tagged prototype = heap_.sample(HeapMaker::kObjectPrototype);
        return makeDictionary(Value::New(isolate_, handleTo<v8::Value>(prototype)), keys,
                              heap_.stack.last(keys.size()));
      });
      heap_.stack.drop(keys.size());
      return dictionary;
    }
    Scratch<uint8_t, 256> joined;
    for (const Key& key : keys) {
      joined.push(key.isTwoByte ? kTwoByteString : kOneByteString);
      encodeVarint(key.size, [&](uint8_t byte) { joined.push(byte); });
      std::ranges::copy(key.name().bytes, joined.extend(key.size));
    }
    Shape shape{joined.from(0), static_cast<uint32_t>(keys.size())};
    return makeObject(shape);
  }

  // Other containers

  [[gnu::noinline]] Tagged readArray() {
    const uint32_t length = in_.varint();
    const size_t id = begin(kOpenArray);
    bool hasHoles = false;
    if (length > std::min(HeapMaker::kLongestArray, clone_.size())) return kNothing;
    heap_.stack.reserve(length + (length / 8));
    if (!readValues(length, &hasHoles)) return kNothing;
    Tagged array = heap_.array(length, hasHoles);
    if (in_.take(kEndDenseArray)) {
      in_.expectCount(0);
    } else {
      array = readPropertiesOf(array);
    }
    in_.expectCount(length);
    return end(id, array);
  }

  [[gnu::noinline]] Tagged readPropertiesOf(Tagged array) {
    const size_t place = heap_.stack.size();
    const size_t first = keys_.size();
    heap_.stack.push(array);
    if (!readNamed(kEndDenseArray)) return kNothing;
    in_.expectCount(keys_.size() - first);
    array = withProperties(heap_.stack[place], keys_.from(first));
    keys_.truncate(first);
    heap_.stack.pop();
    return array;
  }

  Tagged readCollection(Open open, size_t width, Tag endTag) {
    const size_t id = begin(open);
    size_t entries = 0;
    for (; !in_.take(endTag); entries++) {
      if (!readValues(width)) return kNothing;
    }
    in_.expectCount(entries * width);
    return end(id, heap_.collection(entries, width));
  }

  // The rest

  [[gnu::noinline]] Tagged readBigInt() {
    const BigIntParts parts = in_.bigInt();
    Scratch<uint64_t, 4> words;
    const size_t count = roundUp(parts.magnitude.size(), sizeof(uint64_t)) / sizeof(uint64_t);
    std::fill_n(words.extend(count), count, 0);
    std::ranges::copy(parts.magnitude, reinterpret_cast<uint8_t*>(words.begin()));
    if (count <= 1 && !parts.negative)
      return heap_.call([&] { return v8::BigInt::NewFromUnsigned(isolate_, count == 0 ? 0 : words[0]); });
    return callCatching([&](v8::Local<v8::Context> context) {
      return v8::BigInt::NewFromWords(context, parts.negative ? 1 : 0, static_cast<int>(count), words.begin());
    });
  }

  [[gnu::noinline]] Tagged readRegExp() {
    const Tagged source = readString(in_.tag());
    const auto flags = static_cast<v8::RegExp::Flags>(in_.regExpBits());
    if (source == kNothing || in_.failed()) return kNothing;
    return callCatching([&](v8::Local<v8::Context> context) {
      return v8::RegExp::New(context, v8::Local<v8::String>::New(isolate_, handleTo<v8::String>(source)), flags);
    });
  }

  Tagged readBuffer() {
    const Bytes contents = readContents();
    return heap_.call([&] {
      const auto buffer =
          v8::ArrayBuffer::New(isolate_, contents.size(), v8::BackingStoreInitializationMode::kUninitialized);
      auto* data = static_cast<uint8_t*>(buffer->Data());
      if (contents.size() >= kSmallestPopulated) ipc::populate({data, contents.size()});
      std::ranges::copy(contents, data);
      return buffer;
    });
  }

  /** A view is written as its buffer, and then its own fields. */
  [[gnu::noinline]] Tagged viewOr(Tagged object) {
    if (object == kNothing || libnode::typeOf(object) != libnode::Type::kArrayBuffer || !in_.take(kView)) return object;
    return remember(heap_.call([&] {
      const auto buffer = v8::Local<v8::ArrayBuffer>::New(isolate_, handleTo<v8::ArrayBuffer>(object));
      const Bytes contents(static_cast<const uint8_t*>(buffer->Data()), buffer->ByteLength());
      const BufferView view = in_.fit(in_.view(), {contents, std::nullopt});
      const bool isOrdinary = !in_.failed() && view.type != &kNodeBuffer && !buffer->IsResizableByUserJavaScript();
      return isOrdinary ? makeView(buffer, view) : Value();
    }));
  }

  Bytes clone_;
  Scanner in_;
  Realm& realm_;
  v8::Isolate* isolate_;
  HeapMaker& heap_;
  Shapes& shapes_;
  libnode::Roots& objects_;
  libnode::Roots& strings_;
  std::span<const v8::Local<v8::ArrayBuffer>> transferred_;
  std::span<const Loan> loans_;
  bool keepsIds_ = true;
  int depth_ = 0;
  Scratch<Shape, 8> tapeShapes_;
  /** Those of the objects that are being read with their keys. */
  Scratch<Key, 16> keys_;
};

}  // namespace

v8::MaybeLocal<v8::Value> readIntoHeap(Realm& realm, Bytes clone,
                                       std::span<const v8::Local<v8::ArrayBuffer>> transferred,
                                       std::span<const Loan> loans) {
  const BorrowedWorkspace workspace(realm);
  return workspace.isReady() ? HeapReader(realm, *workspace, clone, transferred, loans).readAll() : Value();
}

}  // namespace bulkhead::js::clone

#include "js-api/clone/plain_reader.h"

#include <cmath>
#include <cstring>

namespace bulkhead::js::clone {
namespace {

/** From V8's src/objects/value-serializer.cc. The format is stable, since browsers store it. */
enum Tag : uint8_t {
  kVersion = 0xff,
  kPadding = '\0',
  kUndefined = '_',
  kNull = '0',
  kTrue = 'T',
  kFalse = 'F',
  kInt32 = 'I',
  kDouble = 'N',
  kOneByteString = '"',
  kTwoByteString = 'c',
  kReference = '^',
  kDate = 'D',
  kBuffer = 'B',
  kView = 'V',
  kBeginObject = 'o',
  kEndObject = '{',
  kBeginDenseArray = 'A',
  kEndDenseArray = '$',
  kBeginMap = ';',
  kEndMap = ':',
  kBeginSet = '\'',
  kEndSet = ',',
};

struct ViewKind {
  size_t elementBytes;
  Value (*create)(v8::Local<v8::ArrayBuffer> buffer, size_t offset, size_t length);
};

template <typename View>
constexpr ViewKind viewKind(size_t elementBytes) {
  return {elementBytes, [](v8::Local<v8::ArrayBuffer> buffer, size_t offset, size_t length) -> Value {
            return View::New(buffer, offset, length);
          }};
}

constexpr std::string_view kViewTags = "bBCwWdDfFqQ?";
constexpr std::array kViews{
    viewKind<v8::Int8Array>(1),     viewKind<v8::Uint8Array>(1),     viewKind<v8::Uint8ClampedArray>(1),
    viewKind<v8::Int16Array>(2),    viewKind<v8::Uint16Array>(2),    viewKind<v8::Int32Array>(4),
    viewKind<v8::Uint32Array>(4),   viewKind<v8::Float32Array>(4),   viewKind<v8::Float64Array>(8),
    viewKind<v8::BigInt64Array>(8), viewKind<v8::BigUint64Array>(8), viewKind<v8::DataView>(1),
};

constexpr uint32_t kKnownVersion = 15;
constexpr int kMaxDepth = 64;
/** Below this a string is more likely a word that comes again than text. */
constexpr size_t kLongestWord = 16;

/** No script can run during a read, so one set of these serves all, and keeps its capacity. */
struct Scratch {
  /** The values of the containers that are still open. */
  std::vector<Value> open;
  /** Every object so far, in the order of their beginnings. Empty until it is complete. */
  std::vector<Value> objects;
};

class PlainReader {
 public:
  PlainReader(v8::Isolate* isolate, v8::Local<v8::Context> context, Shapes& shapes, Bytes clone, Scratch& scratch)
      : isolate_(isolate),
        context_(context),
        shapes_(shapes),
        at_(clone.data()),
        end_(at_ + clone.size()),
        open_(scratch.open),
        objects_(scratch.objects) {}

  Value readAll() {
    if (!take(kVersion) || varint() != kKnownVersion) return {};
    const Value value = readValue(kMaxDepth);
    return at_ == end_ && !failed_ ? value : Value();
  }

 private:
  struct Word {
    std::string_view text;
    Value string;
  };

  /** Reads the byte exactly once. */
  uint8_t next() { return *static_cast<const volatile uint8_t*>(at_++); }

  bool take(Tag tag) {
    if (at_ == end_ || *at_ != tag) return false;
    at_++;
    return true;
  }

  uint32_t varint() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32 && at_ != end_; shift += 7) {
      const uint8_t byte = next();
      value |= static_cast<uint32_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }

  std::string_view bytes(size_t count) {
    if (std::cmp_greater(count, end_ - at_)) {
      failed_ = true;
      return {};
    }
    return asText({std::exchange(at_, at_ + count), count});
  }

  double number() {
    double value = 0;
    bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  Value readValue(int depth) {
    while (take(kPadding)) {
    }
    if (at_ == end_ || failed_) return {};
    switch (const uint8_t tag = next()) {
      case kUndefined:
        return v8::Undefined(isolate_);
      case kNull:
        return v8::Null(isolate_);
      case kTrue:
      case kFalse:
        return v8::Boolean::New(isolate_, tag == kTrue);
      case kInt32: {
        const uint32_t zigzag = varint();
        return v8::Integer::New(isolate_, static_cast<int32_t>((zigzag >> 1) ^ -(zigzag & 1)));
      }
      case kDouble:
        return v8::Number::New(isolate_, number());
      case kOneByteString:
        return oneByteString(bytes(varint()));
      case kTwoByteString:
        return twoByteString(bytes(varint()));
      case kReference: {
        const uint32_t id = varint();
        return id < objects_.size() ? viewOr(objects_[id]) : Value();
      }
      case kBuffer:
        return viewOr(readBuffer());
      default:
        return depth > 0 ? readObject(tag, depth - 1) : Value();
    }
  }

  Value oneByteString(std::string_view text) {
    const auto create = [&] {
      return v8::String::NewFromOneByte(isolate_, asBytes(text).data(), v8::NewStringType::kNormal,
                                        static_cast<int>(std::min<size_t>(text.size(), INT32_MAX)))
          .FromMaybe(v8::Local<v8::String>());
    };
    if (text.empty()) return v8::String::Empty(isolate_);
    if (text.size() > kLongestWord) return create();
    Word& word = words_[(static_cast<size_t>(text.front() + (7 * text.back())) + text.size()) % words_.size()];
    if (word.text != text) word = {.text = text, .string = create()};
    return word.string;
  }

  Value twoByteString(std::string_view text) {
    // V8 pads its output so that these are aligned.
    if ((reinterpret_cast<uintptr_t>(text.data()) | text.size()) % 2 != 0 || text.empty()) return {};
    return v8::String::NewFromTwoByte(isolate_, reinterpret_cast<const uint16_t*>(text.data()),
                                      v8::NewStringType::kNormal, static_cast<int>(text.size() / 2))
        .FromMaybe(v8::Local<v8::String>());
  }

  Value readBuffer() {
    const Bytes contents = asBytes(bytes(varint()));
    const auto buffer =
        v8::ArrayBuffer::New(isolate_, contents.size(), v8::BackingStoreInitializationMode::kUninitialized);
    std::ranges::copy(contents, static_cast<uint8_t*>(buffer->Data()));
    return objects_.emplace_back(buffer);
  }

  /** A view is written as its buffer, and then its own fields. */
  Value viewOr(Value object) {
    if (object.IsEmpty() || !take(kView)) return object;
    const uint32_t type = varint();
    const size_t offset = varint();
    const size_t length = varint();
    const bool isFixed = varint() == 0;
    const size_t kind = kViewTags.find(static_cast<char>(type));
    if (!isFixed || kind == std::string_view::npos || !object->IsArrayBuffer()) return {};
    const auto buffer = object.As<v8::ArrayBuffer>();
    const auto [elementBytes, create] = kViews.at(kind);
    if ((offset | length) % elementBytes != 0 || offset + length > buffer->ByteLength()) return {};
    return objects_.emplace_back(create(buffer, offset, length / elementBytes));
  }

  Value readObject(uint8_t tag, int depth) {
    const size_t id = objects_.size();
    const size_t first = open_.size();
    objects_.emplace_back();
    Value object;
    if (tag == kBeginObject) {
      object = readProperties(first, depth);
    } else if (tag == kBeginDenseArray) {
      const uint32_t length = varint();
      const bool whole = readUntil(kEndDenseArray, depth) && varint() == 0 && varint() == length;
      if (whole && open_.size() - first == length) object = toJsArray(isolate_, std::span(open_).subspan(first));
    } else if (tag == kBeginMap && readUntil(kEndMap, depth) && varint() == open_.size() - first) {
      object = createMap(std::span(open_).subspan(first));
    } else if (tag == kBeginSet && readUntil(kEndSet, depth) && varint() == open_.size() - first) {
      object = createSet(std::span(open_).subspan(first));
    } else if (tag == kDate) {
      object = v8::Date::New(context_, number()).FromMaybe(Value());
    }
    open_.resize(first);
    return objects_[id] = object;
  }

  bool readOne(int depth) {
    const Value value = readValue(depth);
    open_.push_back(value);
    return !value.IsEmpty();
  }

  bool readUntil(Tag end, int depth) {
    while (!take(end)) {
      if (!readOne(depth)) return false;
    }
    return true;
  }

  Value readProperties(size_t first, int depth) {
    Shapes::Shape* shape = &shapes_.root();
    while (take(kOneByteString)) {
      shape = shapes_.extend(*shape, bytes(varint()));
      if (shape == nullptr || !readOne(depth)) return {};
    }
    if (!take(kEndObject) || varint() != shape->keyCount) return {};
    return Shapes::instantiate(isolate_, context_, *shape, std::span(open_).subspan(first));
  }

  Value createMap(std::span<Value> items) {
    const auto map = v8::Map::New(isolate_);
    for (; items.size() >= 2; items = items.subspan(2)) {
      if (map->Set(context_, items[0], items[1]).IsEmpty()) return {};
    }
    return items.empty() ? map : Value();
  }

  Value createSet(std::span<Value> items) {
    const auto set = v8::Set::New(isolate_);
    for (const Value item : items) {
      if (set->Add(context_, item).IsEmpty()) return {};
    }
    return set;
  }

  v8::Isolate* isolate_;
  v8::Local<v8::Context> context_;
  Shapes& shapes_;
  const uint8_t* at_;
  const uint8_t* end_;
  bool failed_ = false;
  std::vector<Value>& open_;
  std::vector<Value>& objects_;
  std::array<Word, 16> words_{};
};

}  // namespace

v8::MaybeLocal<v8::Value> readPlain(v8::Isolate* isolate, v8::Local<v8::Context> context, Shapes& shapes, Bytes clone) {
  static Scratch scratch;
  v8::EscapableHandleScope scope(isolate);
  const Value value = PlainReader(isolate, context, shapes, clone, scratch).readAll();
  scratch.objects.clear();
  if (clone.size() > 1 * kMiB) scratch = {};
  return value.IsEmpty() ? Value() : scope.Escape(value);
}

}  // namespace bulkhead::js::clone

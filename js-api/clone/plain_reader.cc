#include "js-api/clone/plain_reader.h"

#include <cmath>

#include "ipc/clone/format.h"

namespace bulkhead::js::clone {
namespace {

using namespace ipc::clone;

template <typename View>
Value createView(v8::Local<v8::ArrayBuffer> buffer, size_t offset, size_t length) {
  return View::New(buffer, offset, length);
}

/** In the order of `kViewTypes`. */
constexpr std::array kViewMakers{
    createView<v8::Int8Array>,     createView<v8::Uint8Array>,     createView<v8::Uint8ClampedArray>,
    createView<v8::Int16Array>,    createView<v8::Uint16Array>,    createView<v8::Int32Array>,
    createView<v8::Uint32Array>,   createView<v8::Float32Array>,   createView<v8::Float64Array>,
    createView<v8::BigInt64Array>, createView<v8::BigUint64Array>, createView<v8::DataView>,
};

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

class PlainReader : Cursor {
 public:
  PlainReader(v8::Isolate* isolate, v8::Local<v8::Context> context, Shapes& shapes, Bytes clone, Scratch& scratch)
      : Cursor(clone),
        isolate_(isolate),
        context_(context),
        shapes_(shapes),
        open_(scratch.open),
        objects_(scratch.objects) {}

  Value readAll() {
    if (!takeHeader()) return {};
    const Value value = readValue(kMaxDepth);
    return remaining() == 0 && !failed() ? value : Value();
  }

 private:
  struct Word {
    std::string_view text;
    Value string;
  };

  std::string_view sizedBytes() { return asText(bytes(varint())); }

  Value readValue(int depth) {
    skipPadding();
    if (remaining() == 0) return {};
    switch (const uint8_t tag = next()) {
      case kUndefined:
        return v8::Undefined(isolate_);
      case kNull:
        return v8::Null(isolate_);
      case kTrue:
      case kFalse:
        return v8::Boolean::New(isolate_, tag == kTrue);
      case kInt32:
        return v8::Integer::New(isolate_, zigzag());
      case kDouble:
        return v8::Number::New(isolate_, number());
      case kOneByteString:
        return oneByteString(sizedBytes());
      case kTwoByteString:
        return twoByteString(sizedBytes());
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
    const Bytes contents = bytes(varint());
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
    const size_t kind = std::ranges::find(kViewTypes, static_cast<char>(type), &ViewType::tag) - kViewTypes.begin();
    if (!isFixed || kind >= kViewMakers.size() || !object->IsArrayBuffer()) return {};
    const auto buffer = object.As<v8::ArrayBuffer>();
    const size_t elementBytes = kViewTypes.at(kind).elementBytes;
    if ((offset | length) % elementBytes != 0 || offset + length > buffer->ByteLength()) return {};
    return objects_.emplace_back(kViewMakers.at(kind)(buffer, offset, length / elementBytes));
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
      shape = shapes_.extend(*shape, sizedBytes());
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

#include "js-api/clone/plain_reader.h"

#include <bitset>

#include "ipc/clone/reader.h"

namespace bulkhead::js::clone {
namespace {

using namespace bulkhead::clone;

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

constexpr size_t kWords = 16;

struct Word {
  std::string_view text;
  Value string;
};

/** No script can run during a read, so one set of these serves all, and keeps its capacity. */
struct KeptBetweenReads {
  ReadTables<Value> tables;
  std::vector<Value> gathered;
  std::array<Word, kWords> words;
};

/** A `PlainBuilder` of V8's values. It gathers the contents of a container, and makes it at its end. */
class HeapBuilder {
 public:
  using Value = js::Value;

  struct Open {
    /** Where its contents begin in `gathered_`. */
    size_t first;
  };
  struct OpenObject : Open {
    Shapes::Shape* shape;
  };
  struct OpenArray : Open {};
  struct OpenMap : Open {};
  struct OpenSet : Open {};

  static constexpr size_t kMaxDepth = 64;

  HeapBuilder(v8::Isolate* isolate, v8::Local<v8::Context> context, Shapes& shapes, KeptBetweenReads& kept)
      : isolate_(isolate), context_(context), shapes_(shapes), gathered_(kept.gathered), words_(kept.words) {
    gathered_.clear();
  }

  static bool isMade(Value value) { return !value.IsEmpty(); }
  static bool isMade(const Shapes::Shape* key) { return key != nullptr; }

  Value undefined() { return v8::Undefined(isolate_); }
  Value null() { return v8::Null(isolate_); }
  Value boolean(bool value) { return v8::Boolean::New(isolate_, value); }
  Value integer(int32_t value) { return v8::Integer::New(isolate_, value); }
  Value number(double value) { return v8::Number::New(isolate_, value); }
  Value string(Text text) { return text.isTwoByte ? twoByteString(text.bytes) : oneByteString(asText(text.bytes)); }
  Value date(double milliseconds) { return v8::Date::New(context_, milliseconds).FromMaybe(Value()); }
  static Value reference(Value object) { return object; }

  Value buffer(Bytes contents, std::optional<size_t> maxByteLength) {
    if (maxByteLength) return {};
    const auto buffer =
        v8::ArrayBuffer::New(isolate_, contents.size(), v8::BackingStoreInitializationMode::kUninitialized);
    std::ranges::copy(contents, static_cast<uint8_t*>(buffer->Data()));
    return buffer;
  }

  static Value view(Value buffer, const BufferView& view, Bytes /*covered*/) {
    const size_t kind = std::ranges::find(kViewTypes, view.type->tag, &ViewType::tag) - kViewTypes.begin();
    if (kind >= kViewMakers.size()) return {};
    const size_t length = view.byteLength / view.type->elementBytes;
    return kViewMakers.at(kind)(buffer.As<v8::ArrayBuffer>(), view.byteOffset, length);
  }

  OpenObject object() { return {{gathered_.size()}, &shapes_.root()}; }
  Shapes::Shape* key(OpenObject& object, Text name) {
    return name.isTwoByte ? nullptr : shapes_.extend(*object.shape, asText(name.bytes));
  }
  void property(OpenObject& object, Shapes::Shape* key, Value value) {
    object.shape = key;
    gathered_.push_back(value);
  }
  Value end(OpenObject& open) {
    return close(open, Shapes::instantiate(isolate_, context_, *open.shape, contentsOf(open)));
  }

  OpenArray array(uint32_t /*length*/) { return {{gathered_.size()}}; }
  void element(OpenArray& /*array*/, Value value) { gathered_.push_back(value); }
  Value end(OpenArray& open) { return close(open, toJsArray(isolate_, contentsOf(open))); }

  OpenMap map() { return {{gathered_.size()}}; }
  void entry(OpenMap& /*map*/, Value key, Value value) {
    gathered_.push_back(key);
    gathered_.push_back(value);
  }
  Value end(OpenMap& open) {
    const auto map = v8::Map::New(isolate_);
    for (size_t i = open.first; i < gathered_.size(); i += 2) {
      if (map->Set(context_, gathered_[i], gathered_[i + 1]).IsEmpty()) return {};
    }
    return close(open, map);
  }

  OpenSet set() { return {{gathered_.size()}}; }
  void member(OpenSet& /*set*/, Value value) { gathered_.push_back(value); }
  Value end(OpenSet& open) {
    const auto set = v8::Set::New(isolate_);
    for (const Value member : contentsOf(open)) {
      if (set->Add(context_, member).IsEmpty()) return {};
    }
    return close(open, set);
  }

 private:
  /** Below this a string is more likely a word that comes again than text. */
  static constexpr size_t kLongestWord = 16;

  std::span<Value> contentsOf(const Open& open) { return std::span(gathered_).subspan(open.first); }

  Value close(const Open& open, Value made) {
    gathered_.resize(open.first);
    return made;
  }

  Value oneByteString(std::string_view text) {
    const auto create = [&] {
      return v8::String::NewFromOneByte(isolate_, asBytes(text).data(), v8::NewStringType::kNormal,
                                        static_cast<int>(std::min<size_t>(text.size(), INT32_MAX)))
          .FromMaybe(v8::Local<v8::String>());
    };
    if (text.empty()) return v8::String::Empty(isolate_);
    if (text.size() > kLongestWord) return create();
    const size_t slot = (static_cast<size_t>(text.front() + (7 * text.back())) + text.size()) % words_.size();
    Word& word = words_[slot];
    if (!isOfThisRead_[slot] || word.text != text) word = {.text = text, .string = create()};
    isOfThisRead_[slot] = true;
    return word.string;
  }

  Value twoByteString(Bytes units) {
    // V8 pads its output so that these are aligned.
    if (reinterpret_cast<uintptr_t>(units.data()) % 2 != 0 || units.empty()) return {};
    return v8::String::NewFromTwoByte(isolate_, reinterpret_cast<const uint16_t*>(units.data()),
                                      v8::NewStringType::kNormal, static_cast<int>(units.size() / 2))
        .FromMaybe(v8::Local<v8::String>());
  }

  v8::Isolate* isolate_;
  v8::Local<v8::Context> context_;
  Shapes& shapes_;
  std::vector<Value>& gathered_;
  std::array<Word, kWords>& words_;
  /** Clearing the words themselves would take a tenth of the time of a small clone. */
  std::bitset<kWords> isOfThisRead_;
};

}  // namespace

v8::MaybeLocal<v8::Value> readPlain(v8::Isolate* isolate, v8::Local<v8::Context> context, Shapes& shapes, Bytes clone) {
  static KeptBetweenReads kept;
  v8::EscapableHandleScope scope(isolate);
  HeapBuilder builder(isolate, context, shapes, kept);
  const Value value = bulkhead::clone::readPlain(clone, builder, kept.tables);
  if (clone.size() > 1 * kMiB) kept = {};
  return value.IsEmpty() ? Value() : scope.Escape(value);
}

}  // namespace bulkhead::js::clone

#include "clients/node/addon/tapes.h"

#include <algorithm>
#include <bit>

#include "clients/cpp/clone/costs.h"
#include "clients/node/tape.enums.h"
#include "ipc/clone/reader.h"

namespace bulkhead::addon {
namespace {

using clone::Text;
using enum Op;

constexpr size_t kBoxWords = 16 * kKiB;
constexpr size_t kSmallestAttachment = 16 * kKiB;

constexpr size_t wordsFor(size_t bytes) { return (bytes + 3) / 4; }

/** Plays a tape to a writer. The tape is the package's own, and so is trusted. */
class TapePlayer {
 public:
  TapePlayer(const uint32_t* words, Napi::Array parcel, clone::CloneWriter& out)
      : at_(words), parcel_(parcel), out_(out) {}

  void play() {
    // The tape ends with one `kEnd` more than it has containers.
    for (size_t open = 1; open > 0;) {
      const Op op = nextOp();
      if (op < kObject) {
        playLeaf(op);
      } else if (op != kEnd) {
        open++;
        begin(op);
      } else if (--open > 0) {
        out_.end();
      }
    }
  }

 private:
  uint32_t next() { return *at_++; }
  Op nextOp() { return static_cast<Op>(next()); }
  double number() { return std::bit_cast<double>(std::array{next(), next()}); }

  Bytes inlineBytes() {
    const size_t size = next();
    return {reinterpret_cast<const uint8_t*>(std::exchange(at_, at_ + wordsFor(size))), size};
  }

  Bytes bytes() {
    if (nextOp() == kBytes) return inlineBytes();
    const auto attached = parcel_.Get(next()).As<Napi::Uint8Array>();
    return {attached.Data(), attached.ElementLength()};
  }

  Text text(Op op) { return {inlineBytes(), op == kUtf16}; }
  std::string_view word() { return asText(text(nextOp()).bytes); }

  std::optional<Text> optionalText() {
    const Op op = nextOp();
    return op == kUndefined ? std::nullopt : std::optional(text(op));
  }

  clone::BigIntParts bigInt() { return {.negative = next() != 0, .magnitude = bytes()}; }

  /** Straight into the clone, since another copy would cost more in page faults than all the rest. */
  [[gnu::noinline]] void playAttachedString() {
    const Napi::Value string = parcel_.Get(next());
    const bool isTwoByte = nextOp() == kUtf16;
    const size_t size = next();
    void* blank = out_.blankString(size, isTwoByte);
    const Napi::Env env = string.Env();
    const napi_status status =
        isTwoByte ? napi_get_value_string_utf16(env, string, static_cast<char16_t*>(blank), (size / 2) + 1, nullptr)
                  : napi_get_value_string_latin1(env, string, static_cast<char*>(blank), size + 1, nullptr);
    if (status != napi_ok) throw Napi::Error::New(env);
  }

  void playLeaf(Op op) {
    switch (op) {
      case kUndefined:
        return out_.undefined();
      case kNull:
        return out_.null();
      case kTrue:
      case kFalse:
        return out_.boolean(op == kTrue);
      case kInteger:
        return out_.integer(static_cast<int32_t>(next()));
      case kNumber:
        return out_.number(number());
      case kLatin1:
      case kUtf16:
        return out_.string(text(op));
      case kAttached:
        return playAttachedString();
      case kBigInt:
        return out_.bigInt(bigInt());
      case kReference:
        return out_.reference(next());
      case kRefusal:
        out_.refuse(text(nextOp()).toUtf8());
      default:
        playObject(op);
    }
  }

  clone::CloneWriter::Id playObject(Op op) {
    if (op == kDate) return out_.date(number());
    if (op == kNodeBuffer) return out_.nodeBuffer(bytes());
    if (op == kBoxed) return playBoxed(nextOp());
    if (op == kRegExp) {
      const Text source = text(nextOp());
      return out_.regExp(source, word());
    }
    if (op == kBuffer) {
      const double most = number();
      return out_.buffer(bytes(), most < 0 ? std::nullopt : std::optional(static_cast<size_t>(most)));
    }
    return out_.view({clone::findViewType(word()), next(), next(), next() != 0, next() != 0});
  }

  clone::CloneWriter::Id playBoxed(Op op) {
    if (op == kTrue || op == kFalse) return out_.boxedBoolean(op == kTrue);
    if (op == kInteger) return out_.boxedNumber(static_cast<int32_t>(next()));
    if (op == kNumber) return out_.boxedNumber(number());
    return op == kBigInt ? out_.boxedBigInt(bigInt()) : out_.boxedString(text(op));
  }

  clone::CloneWriter::Id begin(Op op) {
    if (op == kObject) return out_.beginObject();
    if (op == kArray) return out_.beginArray(next());
    if (op == kSparseArray) return out_.beginSparseArray(next());
    if (op == kMap) return out_.beginMap();
    if (op == kSet) return out_.beginSet();
    const clone::ErrorType& type = clone::errorTypeOf(word());
    const std::optional<Text> message = optionalText();
    return out_.beginError(type, message, static_cast<Op>(*at_) != kEnd);
  }

  const uint32_t* at_;
  Napi::Array parcel_;
  clone::CloneWriter& out_;
};

/** A `clone::HostBuilder` that records a tape, in the inbox for as long as it fits. */
class TapeRecorder {
 public:
  struct Value {
    /** Of an object. */
    uint32_t id = 0;
    /** Where it is on the tape. */
    uint32_t position = 0;
  };

  /** An object or array. */
  struct Open : Value {
    clone::V8Costs::Shape shape{};
  };

  static constexpr clone::Costs kCosts = clone::kNodeCosts;

  TapeRecorder(Napi::Env env, uint32_t* inbox, clone::ValueBudget& budget)
      : env_(env), words_(inbox), budget_(budget) {}

  Napi::Value finish() {
    put(kEnd);
    if (parcel_.IsEmpty()) return env_.Undefined();
    if (!large_.IsEmpty()) parcel_.Set(0U, large_);
    return parcel_;
  }

  /** By more than any one field takes. Pages that are not reached cost nothing. */
  [[gnu::noinline]] void grow() {
    capacity_ *= 8;
    ensureParcel();
    large_ = Napi::ArrayBuffer::New(env_, capacity_ * sizeof(uint32_t));
    auto* larger = static_cast<uint32_t*>(large_.Data());
    std::copy_n(std::exchange(words_, larger), size_, larger);
  }

  Value undefined() { return start(kUndefined); }
  Value null() { return start(kNull); }
  Value boolean(bool value) { return start(value ? kTrue : kFalse); }
  Value integer(int32_t value) { return start(kInteger, value); }
  Value number(double value) { return start(kNumber, value); }
  Value reference(const Value& earlier) { return start(kReference, earlier.id); }
  Value bigInt(clone::BigIntParts value) { return start(kBigInt, value.negative, value.magnitude); }

  Value string(Text text) {
    const Value value = start();
    put(text);
    return value;
  }

  Value date(double milliseconds) { return startObject(kDate, milliseconds); }
  Value regExp(Text source, std::string_view flags) { return startObject(kRegExp, source, flags); }

  Value boxed(Value primitive) {
    put(kBoxed);
    std::rotate(words_ + primitive.position, words_ + size_ - 1, words_ + size_);
    return startObject();
  }

  Value buffer(Bytes contents, std::optional<size_t> most) {
    return startObject(kBuffer, most ? static_cast<double>(*most) : -1.0, contents);
  }

  Value view(Value, const clone::BufferView& view, Bytes) {
    return startObject(kView, view.type->name, view.byteOffset, view.byteLength, view.tracksLength, 0);
  }

  Open object() { return {startObject(kObject)}; }

  Value key(Open& object, Text name) {
    budget_.charge(v8Costs_.ofProperty(object.shape, name));
    return string(name);
  }

  Open array(uint32_t length) {
    budget_.charge(clone::V8Costs::ofArray(length));
    return {startObject(kArray, length)};
  }

  void element(Open& array, Value) {
    if (const size_t cost = clone::V8Costs::ofElement(array.shape); cost > 0) budget_.charge(cost);
  }

  Value map() { return startObject(kMap); }
  Value set() { return startObject(kSet); }
  Value error(const clone::ErrorType& type, std::optional<Text> message, std::optional<Text> stack) {
    return startObject(kError, type.name, message, stack);
  }

  void holes(Open& array, uint32_t count) {
    array.shape.holes = count;
    // A longer run takes no more, since src/decode.ts then makes the array sparse.
    budget_.charge(std::min(count, clone::V8Costs::kFewHoles) * kCosts.slot);
    start(kHoles, count);
  }

  // The order of the tape says all of this.
  void property(Value&, Value, Value) {}
  void entry(Value&, Value, Value) {}
  void member(Value&, Value) {}
  void cause(Value&, Value) {}

  Value end(Value& container) {
    put(kEnd);
    return container;
  }

 private:
  Value start(const auto&... fields) {
    const Value value{.position = static_cast<uint32_t>(size_)};
    (put(fields), ...);
    return value;
  }

  Value startObject(const auto&... fields) {
    start(fields...);
    return {.id = nextId_++};
  }

  uint32_t* extend(size_t count) {
    if (size_ + count > capacity_) grow();
    return words_ + std::exchange(size_, size_ + count);
  }

  template <typename Word>
    requires std::integral<Word> || std::same_as<Word, Op>
  void put(Word word) {
    *extend(1) = static_cast<uint32_t>(word);
  }

  void put(double number) { std::memcpy(extend(2), &number, sizeof number); }
  void put(std::string_view word) { put(Text{asBytes(word)}); }
  void put(const std::optional<Text>& text) { text ? put(*text) : put(kUndefined); }

  void put(Text text) {
    if (text.bytes.size() < kSmallestAttachment) return putInline(text.isTwoByte ? kUtf16 : kLatin1, text.bytes);
    attach(createString(text));
  }

  void put(Bytes bytes) {
    if (bytes.size() < kSmallestAttachment) return putInline(kBytes, bytes);
    // Unlike a new ArrayBuffer this is not cleared first, and at this size it has no neighbours in a pool.
    attach(Napi::Buffer<uint8_t>::Copy(env_, bytes.data(), bytes.size()).ArrayBuffer());
  }

  void putInline(Op op, Bytes bytes) {
    uint32_t* words = extend(2 + wordsFor(bytes.size()));
    words[0] = std::to_underlying(op);
    words[1] = bytes.size();
    std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(words + 2));
  }

  Napi::Value createString(Text text) {
    if (text.isTwoByte) {
      std::u16string aligned(text.length(), 0);
      std::ranges::copy(text.bytes, reinterpret_cast<uint8_t*>(aligned.data()));
      return Napi::String::New(env_, aligned);
    }
    napi_value string = nullptr;
    const std::string_view latin1 = asText(text.bytes);
    if (napi_create_string_latin1(env_, latin1.data(), latin1.size(), &string) != napi_ok) throw Napi::Error::New(env_);
    return {env_, string};
  }

  void ensureParcel() {
    if (parcel_.IsEmpty()) parcel_ = Napi::Array::New(env_);
  }

  void attach(Napi::Value value) {
    ensureParcel();
    parcel_.Set(++attachments_, value);
    start(kAttached, attachments_);
  }

  Napi::Env env_;
  uint32_t* words_;
  clone::ValueBudget& budget_;
  clone::V8Costs v8Costs_;
  size_t size_ = 0;
  size_t capacity_ = kBoxWords;
  uint32_t nextId_ = 0;
  uint32_t attachments_ = 0;
  Napi::Array parcel_;
  Napi::ArrayBuffer large_;
};

}  // namespace

Tapes::Tapes(Napi::Env env)
    : env_(env),
      outbox_(Napi::Persistent(Napi::ArrayBuffer::New(env, kBoxWords * sizeof(uint32_t)))),
      inbox_(Napi::Persistent(Napi::ArrayBuffer::New(env, kBoxWords * sizeof(uint32_t)))),
      outboxWords_(static_cast<uint32_t*>(outbox().Data())),
      inboxWords_(static_cast<uint32_t*>(inbox().Data())) {}

void Tapes::Recycle::operator()(clone::CloneWriter* writer) const {
  writer->reset(SIZE_MAX);
  tapes->spare_.reset(writer);
}

Tapes::Clone Tapes::toClone(Napi::Value parcel) {
  const auto parts = parcel.As<Napi::Array>();
  const uint32_t* words = outboxWords_;
  if (!parcel.IsUndefined() && parts.Has(0U))
    words = static_cast<uint32_t*>(parts.Get(0U).As<Napi::ArrayBuffer>().Data());
  Clone writer(spare_ ? spare_.release() : new clone::CloneWriter(SIZE_MAX), {this});
  TapePlayer(words, parts, *writer).play();
  return writer;
}

Napi::Value Tapes::toParcel(Bytes clone, size_t maxBytes) {
  clone::ValueBudget budget(maxBytes);
  TapeRecorder recorder(env_, inboxWords_, budget);
  if (isInboxTaken) recorder.grow();
  clone::read(clone, recorder, budget);
  return recorder.finish();
}

}  // namespace bulkhead::addon

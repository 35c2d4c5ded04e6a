#pragma once

#include <vector>

#include "clients/cpp/clone/costs.h"
#include "clients/cpp/clone/scanner.h"
#include "ipc/clone/walk.h"

namespace bulkhead::clone {

/**
 * What makes a language's own values as the reader finds them. Calls come in the order of the clone: a container, then
 * each key and value, each followed by the call that adds it, and then `end`. A `Value` is a handle, which the reader
 * copies and keeps for later references. Text and bytes last only for the call. Any of these may throw.
 *
 * The reader has checked all that it passes. It charges the budget for each value, by the builder's `kCosts` if it has
 * any. The builder charges for whatever more it makes of one: holes that it fills, and views or references that it
 * copies.
 */
template <typename B>
concept Builder =
    requires(B builder, B::Value value, B::Value& container, Text text, std::optional<Text> optionalText) {
      value = builder.undefined();
      value = builder.null();
      value = builder.boolean(true);
      value = builder.integer(int32_t{});
      value = builder.number(double{});
      value = builder.bigInt(BigInt{});
      value = builder.string(text);
      // An object again, which has not had its `end` if this is a cycle.
      value = builder.reference(std::as_const(value));

      value = builder.date(double{});
      value = builder.regExp(text, std::string_view("flags"));
      // The object form of the primitive that was just made.
      value = builder.boxed(std::move(value));
      // The size is the most that a resizable one may grow to.
      value = builder.buffer(Bytes{}, std::optional<size_t>{});
      // Of the buffer that was just made or referred to. The bytes are those that it covers.
      value = builder.view(std::move(value), View{}, Bytes{});

      value = builder.object();
      // A property's name, which is in decimal if it is an index. It may be `__proto__`, and may come twice.
      value = builder.key(text);
      builder.property(container, /*key=*/std::move(value), std::move(value));
      // Elements and runs of holes follow, which add up to the length, and then properties other than `length`.
      // The length is the sender's word: allocate nothing by it.
      value = builder.array(/*length=*/uint32_t{});
      builder.element(container, std::move(value));
      builder.holes(container, /*count=*/uint32_t{});
      value = builder.map();
      builder.entry(container, /*key=*/std::move(value), std::move(value));
      value = builder.set();
      builder.member(container, std::move(value));
      value = builder.error(kErrorTypes[0], /*message=*/optionalText, /*stack=*/optionalText);
      builder.cause(container, std::move(value));
      // Of an object, array, map, set or error.
      builder.end(container);
    };

/** See `read`. */
template <Builder B>
class Reader {
 public:
  using Value = B::Value;

  Reader(Bytes clone, B& builder, Budget& budget) : in_(clone, budget.maxBytes()), builder_(builder), budget_(budget) {
    objects_.reserve(8);
  }

  Value readAll() {
    try {
      Value value = readValue();
      in_.expectEnd();
      return value;
    } catch (const CloneError& error) {
      if (error.kind() != CloneError::Kind::kUnsupported) throw;
      throw CloneError(error.kind(), ipc::clone::withPath(error.what(), in_.before(valueStart_)));
    }
  }

 private:
  using enum ipc::clone::Tag;

  static constexpr Costs kCosts = [] {
    if constexpr (requires { B::kCosts; }) {
      return B::kCosts;
    } else {
      return kMostCosts;
    }
  }();
  static constexpr uint32_t kNone = UINT32_MAX;

  /** What an id stands for. */
  struct Object {
    Value value{};
    /** Its index in `buffers_`, if it is one. */
    uint32_t buffer = kNone;
    /** If a `toJSON` returned a primitive, its position. No builder can refer to one, so it is read again. */
    uint32_t primitive = kNone;
  };

  Value readValue() {
    budget_.charge(kCosts.slot);
    valueStart_ = in_.position();
    switch (const uint8_t tag = in_.tag()) {
      case kUndefined:
        return builder_.undefined();
      case kNull:
        return builder_.null();
      case kTrue:
      case kFalse:
        return builder_.boolean(tag == kTrue);
      case kInt32: {
        const int32_t integer = in_.zigzag();
        if (kCosts.integer > 0 && (integer < 0 || integer > UINT8_MAX)) budget_.charge(kCosts.integer);
        return builder_.integer(integer);
      }
      case kDouble:
        budget_.charge(kCosts.number);
        return builder_.number(in_.number());
      case kOneByteString:
      case kTwoByteString:
        return builder_.string(charged(in_.text(tag)));
      case kBeginObject:
      case kBeginDenseArray:
      case kBeginSparseArray:
      case kBeginMap:
      case kBeginSet:
      case kError:
        return readContainer(tag);
      default:
        return readRare(tag);
    }
  }

  /** Kept apart so that the frames of a deep value are small. */
  [[gnu::noinline]] Value readRare(uint8_t tag) {
    switch (tag) {
      case kBigInt:
        return readBigInt();
      case kReference:
        return readReference();
      case kDate:
        return remember(builder_.date(in_.number()), kCosts.date);
      case kRegExp: {
        const Text source = in_.text(in_.tag());
        const std::string flags = in_.regExpFlags();
        budget_.charge(costOfParsing(source, flags));
        return remember(builder_.regExp(source, flags), kCosts.regExp);
      }
      case kTrueObject:
      case kFalseObject:
        return box(builder_.boolean(tag == kTrueObject));
      case kNumberObject:
        budget_.charge(kCosts.number);
        return box(builder_.number(in_.number()));
      case kBigIntObject:
        return box(readBigInt());
      case kStringObject:
        return box(builder_.string(charged(in_.text(in_.tag()))));
      case kBuffer:
      case kResizableBuffer:
        return viewOr(readBuffer(tag));
      case kHostObject:
        return readHostObject();
      default:
        throwMalformed("a tag that is unknown or out of place");
    }
  }

  Text charged(Text text) {
    budget_.charge(kCosts.string + text.bytes.size());
    return text;
  }

  void giveToStandIns(const Object& object) {
    for (; standIns_ > 0; standIns_--) objects_.push_back(object);
  }

  Value remember(Value object, size_t cost, uint32_t buffer = kNone) {
    budget_.charge(cost);
    if (standIns_ > 0) giveToStandIns({object, buffer});
    objects_.push_back({object, buffer});
    return object;
  }

  Value box(Value primitive) { return remember(builder_.boxed(std::move(primitive)), kCosts.boxed); }

  Value readBigInt() {
    const BigInt value = in_.bigInt();
    // Python keeps 30 bits in 4 bytes.
    budget_.charge(kCosts.bigInt + (value.magnitude.size() * 16 / 15));
    return builder_.bigInt(value);
  }

  Object readId() {
    const uint32_t id = in_.varint();
    if (id >= objects_.size() + standIns_) throwMalformed("a reference to nothing");
    if (id >= objects_.size()) throw CloneError(CloneError::Kind::kUnsupported, "toJSON methods lead in a circle");
    return objects_[id];
  }

  Value readReference() {
    const Object object = readId();
    giveToStandIns(object);
    if (object.primitive == kNone) return viewOr({builder_.reference(object.value), object.buffer});
    const size_t next = in_.position();
    const size_t start = valueStart_;
    in_.moveTo(object.primitive);
    Value primitive = readValue();
    in_.moveTo(next);
    valueStart_ = start;
    return primitive;
  }

  Value makeBuffer(const Scanner::Buffer& buffer) {
    budget_.charge(kCosts.buffer + buffer.contents.size());
    // One that is resizable gets mappings of its own, and address space for all that it may grow to.
    if (buffer.maxByteLength) budget_.charge((64 * kKiB) + (*buffer.maxByteLength / Budget::kSlot));
    return builder_.buffer(buffer.contents, buffer.maxByteLength);
  }

  Object readBuffer(uint8_t tag) {
    const auto index = static_cast<uint32_t>(buffers_.size());
    return {remember(makeBuffer(buffers_.emplace_back(in_.buffer(tag))), 0, index), index};
  }

  Value makeView(Value object, const Scanner::Buffer& buffer, const View& view) {
    budget_.charge(kCosts.view);
    return builder_.view(std::move(object), view, buffer.contents.subspan(view.byteOffset, view.byteLength));
  }

  /** V8 writes a view as its buffer, and then its own fields. */
  Value viewOr(Object object) {
    if (object.buffer == kNone || !in_.take(kView)) return std::move(object.value);
    const Scanner::Buffer& buffer = buffers_[object.buffer];
    return remember(makeView(std::move(object.value), buffer, in_.view(buffer)), 0);
  }

  Value readHostObject() {
    uint32_t kind = in_.varint();
    for (; kind == ipc::clone::kJson; kind = in_.varint()) {
      budget_.charge(sizeof(Object));
      standIns_++;
      if (!in_.take(kHostObject)) return readJsonResult();
    }
    if (kind == ipc::clone::kOwnBytes) return readOwnBytes();
    if (kind != ipc::clone::kWholeView) throwMalformed("an object that only a context could revive");
    return readWholeView();
  }

  Value readJsonResult() {
    // Padding is passed only once, however often a primitive is read.
    const uint8_t tag = in_.tag();
    if (tag == kHostObject) throwMalformed("padding that is out of place");
    const auto position = static_cast<uint32_t>(in_.position() - 1);
    in_.moveTo(position);
    Value result = readValue();
    giveToStandIns({.primitive = position});
    return result;
  }

  [[gnu::noinline]] Value readOwnBytes() {
    const ViewType& type = in_.viewType();
    const Scanner::Buffer buffer = in_.buffer(kBuffer);
    const View view = Scanner::checkedView({.type = &type, .byteLength = buffer.contents.size()}, 0, buffer);
    return remember(makeView(makeBuffer(buffer), buffer, view), 0);
  }

  [[gnu::noinline]] Value readWholeView() {
    const ViewType& type = in_.viewType();
    const uint32_t flags = in_.varint();
    // The view's ids come before its buffer's.
    const size_t firstId = objects_.size();
    const size_t ids = std::exchange(standIns_, 0) + 1;
    objects_.resize(firstId + ids);
    const uint8_t tag = in_.tag();
    Object object = tag == kBuffer || tag == kResizableBuffer ? readBuffer(tag)
                    : tag == kReference                       ? readId()
                                                              : Object();
    if (object.buffer == kNone) throwMalformed("a view of something that is no buffer");
    if (tag == kReference) object.value = builder_.reference(std::as_const(object.value));
    const Scanner::Buffer& buffer = buffers_[object.buffer];
    const View whole = Scanner::checkedView({.type = &type, .byteLength = buffer.contents.size()}, flags, buffer);
    Value view = makeView(std::move(object.value), buffer, whole);
    for (Object& slot : std::span(objects_).subspan(firstId, ids)) slot.value = view;
    return view;
  }

  Value readContainer(uint8_t tag) {
    if (++depth_ > kMaxDepth) throwTooDeep();
    const size_t start = valueStart_;
    Value container = readContents(tag);
    valueStart_ = start;
    builder_.end(container);
    depth_--;
    return container;
  }

  Value readContents(uint8_t tag) {
    switch (tag) {
      case kBeginObject:
        return readObject();
      case kBeginDenseArray:
        return readDenseArray();
      case kBeginSparseArray:
        return readSparseArray();
      case kBeginMap:
        return readMap();
      case kBeginSet:
        return readSet();
      default:
        return readError();
    }
  }

  void readProperty(Value& object, V8Costs::Shape& shape, Text name) {
    if constexpr (kCosts.isV8) budget_.charge(v8Costs_.ofProperty(shape, name));
    budget_.charge(kCosts.property + name.bytes.size());
    Value key = builder_.key(name);
    builder_.property(object, std::move(key), readValue());
  }

  Value readObject() {
    Value object = remember(builder_.object(), kCosts.object);
    uint32_t count = 0;
    for (V8Costs::Shape shape; !in_.take(kEndObject); count++) readProperty(object, shape, in_.key());
    if (count > 0) budget_.charge(kCosts.table);
    in_.expectCount(count);
    return object;
  }

  Value beginArray(uint32_t length) {
    return remember(builder_.array(length), kCosts.array + (kCosts.isV8 ? V8Costs::ofArray(length) : 0));
  }

  Value readDenseArray() {
    const uint32_t length = in_.varint();
    Value array = beginArray(length);
    for (uint32_t i = 0; i < length; i++) {
      if (in_.take(kHole)) {
        budget_.charge(kCosts.slot);
        builder_.holes(array, 1);
      } else {
        builder_.element(array, readValue());
      }
    }
    finishArray(array, kEndDenseArray, 0, length);
    return array;
  }

  [[gnu::noinline]] Value readSparseArray() {
    const uint32_t length = in_.varint();
    Value array = beginArray(length);
    uint32_t count = 0;
    uint32_t next = 0;
    V8Costs::Shape shape;
    for (; const std::optional<uint32_t> index = in_.takeIndex(); count++) {
      if (*index < next || *index >= length) throwMalformed("an index that is out of order");
      if constexpr (kCosts.isV8) budget_.charge(V8Costs::ofElement(shape, *index - next));
      if (*index > next) builder_.holes(array, *index - next);
      builder_.element(array, readValue());
      next = *index + 1;
    }
    if (length > next) builder_.holes(array, length - next);
    finishArray(array, kEndSparseArray, count, length);
    return array;
  }

  void finishArray(Value& array, uint8_t endTag, uint32_t count, uint32_t length) {
    for (V8Costs::Shape shape; !in_.take(endTag); count++) readProperty(array, shape, in_.keyOfArray());
    in_.expectCount(count);
    in_.expectCount(length);
  }

  [[gnu::noinline]] Value readMap() {
    Value map = remember(builder_.map(), kCosts.map);
    uint32_t count = 0;
    for (; !in_.take(kEndMap); count += 2) {
      budget_.charge(kCosts.entry);
      Value key = readValue();
      builder_.entry(map, std::move(key), readValue());
    }
    in_.expectCount(count);
    return map;
  }

  [[gnu::noinline]] Value readSet() {
    Value set = remember(builder_.set(), kCosts.set);
    uint32_t count = 0;
    for (; !in_.take(kEndSet); count++) {
      budget_.charge(kCosts.member);
      builder_.member(set, readValue());
    }
    in_.expectCount(count);
    return set;
  }

  [[gnu::noinline]] Value readError() {
    const ErrorType& type = in_.errorType();
    std::optional<Text> message;
    std::optional<Text> stack;
    if (in_.take(kErrorMessage)) message = charged(in_.text(in_.tag()));
    if (in_.take(kErrorStack)) stack = charged(in_.text(in_.tag()));
    Value error = remember(builder_.error(type, message, stack), kCosts.error);
    if (in_.take(kErrorCause)) builder_.cause(error, readValue());
    if (!in_.take(kEndError)) throwMalformed("an error that does not end");
    return error;
  }

  Scanner in_;
  B& builder_;
  Budget& budget_;
  V8Costs v8Costs_;
  size_t depth_ = 0;
  /** Of the value that is being made, or added to its container. */
  size_t valueStart_ = 0;
  /** How many instances with a `toJSON` stand for the next value. They have the ids before its own. */
  size_t standIns_ = 0;
  /** By id, which is the order of their beginnings. */
  std::vector<Object> objects_;
  std::vector<Scanner::Buffer> buffers_;
};

/**
 * Reads all that a sandbox writes for its host. The bytes may be hostile, but must not
 * change meanwhile. Throws a CloneError if they are malformed, or the value is past a limit.
 */
template <Builder B>
B::Value read(Bytes clone, B& builder, Budget& budget) {
  return Reader<B>(clone, builder, budget).readAll();
}

}  // namespace bulkhead::clone

#pragma once

#include <vector>

#include "clients/cpp/clone/scanner.h"

namespace bulkhead::clone {

/**
 * What makes a language's own values as the reader finds them. Calls come in the order of the clone: a container, then
 * each key and value, each followed by the call that adds it, and then `end`. A `Value` is a handle, which the reader
 * copies and keeps for later references. Text and bytes last only for the call. Any of these may throw.
 *
 * The reader has checked all that it passes. It charges the budget for each value, and the builder for whatever more
 * it makes of one: holes that it fills, and views or references that it copies.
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
    Value value = readValue();
    in_.expectEnd();
    return value;
  }

 private:
  using enum ipc::clone::Tag;

  static constexpr size_t kObjectCost = 3 * Budget::kSlot;
  /** Of an object that has a table, a stack or memory of its own. */
  static constexpr size_t kHeavyCost = 16 * Budget::kSlot;
  static constexpr uint32_t kNoBuffer = UINT32_MAX;

  struct Object {
    Value value;
    uint32_t buffer = kNoBuffer;
  };

  Value readValue() {
    budget_.charge(Budget::kSlot);
    switch (const uint8_t tag = in_.tag()) {
      case kUndefined:
        return builder_.undefined();
      case kNull:
        return builder_.null();
      case kTrue:
      case kFalse:
        return builder_.boolean(tag == kTrue);
      case kInt32:
        return builder_.integer(in_.zigzag());
      case kDouble:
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
        return remember(builder_.date(in_.number()), 2 * kObjectCost);
      case kRegExp: {
        const Text source = in_.text(in_.tag());
        const std::string flags = in_.regExpFlags();
        budget_.charge(costOfParsing(source, flags));
        return remember(builder_.regExp(source, flags), kHeavyCost);
      }
      case kTrueObject:
      case kFalseObject:
        return box(builder_.boolean(tag == kTrueObject));
      case kNumberObject:
        return box(builder_.number(in_.number()));
      case kBigIntObject:
        return box(readBigInt());
      case kStringObject:
        return box(builder_.string(charged(in_.text(in_.tag()))));
      case kBuffer:
      case kResizableBuffer:
        return readBuffer(tag);
      default:
        throwMalformed("a tag that is unknown or out of place");
    }
  }

  Text charged(Text text) {
    budget_.charge(text.bytes.size());
    return text;
  }

  Value remember(Value object, size_t cost) {
    budget_.charge(cost);
    objects_.push_back({object});
    return object;
  }

  Value box(Value primitive) { return remember(builder_.boxed(std::move(primitive)), kObjectCost); }

  Value readBigInt() {
    const BigInt value = in_.bigInt();
    budget_.charge(kObjectCost + value.magnitude.size());
    return builder_.bigInt(value);
  }

  Value readReference() {
    const uint32_t id = in_.varint();
    if (id >= objects_.size()) throwMalformed("a reference to nothing");
    Value object = builder_.reference(std::as_const(objects_[id].value));
    if (objects_[id].buffer == kNoBuffer) return object;
    return viewOr(std::move(object), buffers_[objects_[id].buffer]);
  }

  Value readBuffer(uint8_t tag) {
    const Scanner::Buffer buffer = in_.buffer(tag);
    budget_.charge(buffer.contents.size());
    // One that is resizable gets mappings of its own, and address space for all that it may grow to.
    if (buffer.maxByteLength) budget_.charge((64 * kKiB) + (*buffer.maxByteLength / Budget::kSlot));
    Value object = remember(builder_.buffer(buffer.contents, buffer.maxByteLength), kHeavyCost);
    objects_.back().buffer = buffers_.size();
    buffers_.push_back(buffer);
    return viewOr(std::move(object), buffer);
  }

  /** A view is written as its buffer, and then its own fields. */
  Value viewOr(Value object, const Scanner::Buffer& buffer) {
    if (!in_.take(kView)) return object;
    const View view = in_.view(buffer);
    const Bytes covered = buffer.contents.subspan(view.byteOffset, view.byteLength);
    return remember(builder_.view(std::move(object), view, covered), 2 * kObjectCost);
  }

  Value readContainer(uint8_t tag) {
    if (++depth_ > kMaxDepth) throwTooDeep();
    Value container = readContents(tag);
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

  void readProperty(Value& object, Text name) {
    budget_.charge(Budget::kSlot);
    Value key = builder_.key(charged(name));
    builder_.property(object, std::move(key), readValue());
  }

  Value readObject() {
    Value object = remember(builder_.object(), kObjectCost);
    uint32_t count = 0;
    for (; !in_.take(kEndObject); count++) readProperty(object, in_.key());
    in_.expectCount(count);
    return object;
  }

  Value readDenseArray() {
    const uint32_t length = in_.varint();
    Value array = remember(builder_.array(length), kObjectCost);
    for (uint32_t i = 0; i < length; i++) {
      if (in_.take(kHole)) {
        budget_.charge(Budget::kSlot);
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
    Value array = remember(builder_.array(length), kObjectCost);
    uint32_t count = 0;
    uint32_t next = 0;
    for (; const std::optional<uint32_t> index = in_.takeIndex(); count++) {
      if (*index < next || *index >= length) throwMalformed("an index that is out of order");
      if (*index > next) builder_.holes(array, *index - next);
      builder_.element(array, readValue());
      next = *index + 1;
    }
    if (length > next) builder_.holes(array, length - next);
    finishArray(array, kEndSparseArray, count, length);
    return array;
  }

  void finishArray(Value& array, uint8_t endTag, uint32_t count, uint32_t length) {
    for (; !in_.take(endTag); count++) readProperty(array, in_.keyOfArray());
    in_.expectCount(count);
    in_.expectCount(length);
  }

  [[gnu::noinline]] Value readMap() {
    Value map = remember(builder_.map(), kHeavyCost);
    uint32_t count = 0;
    for (; !in_.take(kEndMap); count += 2) {
      Value key = readValue();
      builder_.entry(map, std::move(key), readValue());
    }
    in_.expectCount(count);
    return map;
  }

  [[gnu::noinline]] Value readSet() {
    Value set = remember(builder_.set(), kHeavyCost);
    uint32_t count = 0;
    for (; !in_.take(kEndSet); count++) builder_.member(set, readValue());
    in_.expectCount(count);
    return set;
  }

  [[gnu::noinline]] Value readError() {
    const ErrorType& type = in_.errorType();
    std::optional<Text> message;
    std::optional<Text> stack;
    if (in_.take(kErrorMessage)) message = charged(in_.text(in_.tag()));
    if (in_.take(kErrorStack)) stack = charged(in_.text(in_.tag()));
    Value error = remember(builder_.error(type, message, stack), 4 * kHeavyCost);
    if (in_.take(kErrorCause)) builder_.cause(error, readValue());
    if (!in_.take(kEndError)) throwMalformed("an error that does not end");
    return error;
  }

  Scanner in_;
  B& builder_;
  Budget& budget_;
  size_t depth_ = 0;
  /** By id, which is the order of their beginnings. */
  std::vector<Object> objects_;
  std::vector<Scanner::Buffer> buffers_;
};

/**
 * Reads all that V8 writes but for host objects, shared buffers and transfers. The bytes may be hostile, but must not
 * change meanwhile. Throws a CloneError if they are malformed, or the value is past a limit.
 */
template <Builder B>
B::Value read(Bytes clone, B& builder, Budget& budget) {
  return Reader<B>(clone, builder, budget).readAll();
}

}  // namespace bulkhead::clone

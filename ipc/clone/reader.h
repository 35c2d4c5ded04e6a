#pragma once

#include <vector>

#include "ipc/clone/builder.h"
#include "ipc/clone/fault.h"
#include "ipc/clone/scanner.h"
#include "ipc/clone/walk.h"

namespace bulkhead::clone {

/** Follows the grammar of a clone, and drives a builder. Use it through `read`, below. */
template <HostBuilder B>
class CloneReader {
 public:
  using Value = B::Value;

  CloneReader(Bytes clone, B& builder, ValueBudget& budget) : in_(clone), builder_(builder), budget_(budget) {
    objects_.reserve(8);
  }

  /** The result means nothing if there is a `fault`. */
  Value readAll() {
    in_.expectHeader();
    Value value = readValue();
    in_.expectEnd();
    return value;
  }

  const char* fault() const { return in_.fault(); }
  /** All that came before the value that was being made, or added to its container. */
  Bytes beforeLastValue() const { return in_.between(0, valueStart_); }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr Costs kCosts = B::kCosts;

  /** What an id stands for. */
  struct Referent {
    Value value{};
    /** Its index in `buffers_`, if it is one. */
    uint32_t buffer = kNone;
    /** If a `toJSON` returned a primitive, its position. No builder can refer to one, so it is read again. */
    uint32_t primitive = kNone;
  };

  void charge(size_t bytes) { budget_.charge(bytes); }

  Value fail(const char* why) {
    in_.fail(why);
    return {};
  }

  Value readValue() {
    charge(kCosts.slot);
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
        if (kCosts.integer > 0 && (integer < 0 || integer > UINT8_MAX)) charge(kCosts.integer);
        return builder_.integer(integer);
      }
      case kDouble:
        charge(kCosts.number);
        return builder_.number(in_.number());
      case kOneByteString:
      case kTwoByteString:
        return builder_.string(charged(in_.text(tag)));
      case kBeginObject:
        return nested<&CloneReader::readObject>();
      case kBeginDenseArray:
        return nested<&CloneReader::readDenseArray>();
      default:
        return readLessCommon(tag);
    }
  }

  /** Kept apart so that the frames of a deep value are small. */
  [[gnu::noinline]] Value readLessCommon(uint8_t tag) {
    switch (tag) {
      case kReference:
        return readReference();
      case kDate:
        return remember(builder_.date(in_.number()), kCosts.date);
      case kBuffer:
      case kResizableBuffer:
        return viewOr(readBuffer(tag));
      case kBeginMap:
        return nested<&CloneReader::readMap>();
      case kBeginSet:
        return nested<&CloneReader::readSet>();
      case kBeginSparseArray:
        return nested<&CloneReader::readSparseArray>();
      case kError:
        return nested<&CloneReader::readError>();
      case kBigInt:
        return readBigInt();
      case kRegExp:
        return readRegExp();
      case kTrueObject:
      case kFalseObject:
        return box(builder_.boolean(tag == kTrueObject));
      case kNumberObject:
        charge(kCosts.number);
        return box(builder_.number(in_.number()));
      case kBigIntObject:
        return box(readBigInt());
      case kStringObject:
        return box(builder_.string(charged(in_.text(in_.tag()))));
      case kEmbedderObject:
        return readEmbedderObject();
      default:
        return fail("a tag that is unknown or out of place");
    }
  }

  Text charged(Text text) {
    charge(kCosts.string + text.bytes.size());
    return text;
  }

  Value box(Value primitive) { return remember(builder_.boxed(std::move(primitive)), kCosts.boxed); }

  Value readBigInt() {
    const BigIntParts value = in_.bigInt();
    // Python keeps 30 bits in 4 bytes.
    charge(kCosts.bigInt + (value.magnitude.size() * 16 / 15));
    return builder_.bigInt(value);
  }

  [[gnu::noinline]] Value readRegExp() {
    const Text source = in_.text(in_.tag());
    const std::string flags = in_.regExpFlags();
    if (in_.failed()) return {};
    charge(costOfParsing(source, flags));
    return remember(builder_.regExp(source, flags), kCosts.regExp);
  }

  // Ids and references

  void giveToStandIns(const Referent& object) {
    for (; standIns_ > 0; standIns_--) objects_.push_back(object);
  }

  Value remember(Value object, size_t cost, uint32_t buffer = kNone) {
    charge(cost);
    if (standIns_ > 0) giveToStandIns({object, buffer});
    objects_.push_back({object, buffer});
    return object;
  }

  Referent readId() {
    const uint32_t id = in_.varint();
    if (in_.failed() || id >= objects_.size() + standIns_) return {fail("a reference to nothing")};
    if (id >= objects_.size()) throw CloneFault(CloneFault::Kind::kUnsupported, "toJSON methods lead in a circle");
    return objects_[id];
  }

  Value readReference() {
    const Referent object = readId();
    if (in_.failed()) return {};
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

  // Buffers and views

  Value makeBuffer(const Scanner::Buffer& buffer) {
    if (in_.failed()) return {};
    charge(kCosts.buffer + buffer.contents.size());
    // One that is resizable gets mappings of its own, and address space for all that it may grow to.
    if (buffer.maxByteLength) charge((64 * kKiB) + (*buffer.maxByteLength / ValueBudget::kSlot));
    return builder_.buffer(buffer.contents, buffer.maxByteLength);
  }

  Referent readBuffer(uint8_t tag) {
    const auto index = static_cast<uint32_t>(buffers_.size());
    return {remember(makeBuffer(buffers_.emplace_back(in_.buffer(tag))), 0, index), index};
  }

  Value makeView(Value object, const Scanner::Buffer& buffer, BufferView view) {
    view = in_.fit(view, buffer);
    if (in_.failed()) return {};
    charge(kCosts.view);
    return builder_.view(std::move(object), view, buffer.contents.subspan(view.byteOffset, view.byteLength));
  }

  /** V8 writes a view as its buffer, and then its own fields. */
  Value viewOr(Referent object) {
    if (object.buffer == kNone || !in_.take(kView)) return std::move(object.value);
    return remember(makeView(std::move(object.value), buffers_[object.buffer], in_.view()), 0);
  }

  // Embedder objects

  [[gnu::noinline]] Value readEmbedderObject() {
    Scanner::EmbedderObjectHead head = in_.embedderObjectHead();
    for (; head.kind == kJson; head = in_.embedderObjectHead()) {
      charge(sizeof(Referent));
      standIns_++;
      if (!in_.take(kEmbedderObject)) return readJsonResult();
    }
    if (head.kind == kWholeView) return readWholeView(head.view);
    if (head.kind != kOwnBytes) return fail("an object that only a context could revive");
    const Scanner::Buffer buffer{head.ownBytes, {}};
    head.view.byteLength = buffer.contents.size();
    return remember(makeView(makeBuffer(buffer), buffer, head.view), 0);
  }

  Value readJsonResult() {
    // Padding is passed only once, however often a primitive is read.
    if (in_.tag() == kEmbedderObject) return fail("padding that is out of place");
    const auto position = static_cast<uint32_t>(in_.position() - 1);
    in_.moveTo(position);
    Value result = readValue();
    giveToStandIns({.primitive = position});
    return result;
  }

  [[gnu::noinline]] Value readWholeView(BufferView whole) {
    // The view's ids come before its buffer's.
    const size_t firstId = objects_.size();
    const size_t ids = std::exchange(standIns_, 0) + 1;
    objects_.resize(firstId + ids);
    const uint8_t tag = in_.tag();
    Referent object;
    if (tag == kBuffer || tag == kResizableBuffer) object = readBuffer(tag);
    if (tag == kReference) object = readId();
    if (object.buffer == kNone) return fail("a view of something that is no buffer");
    if (tag == kReference) object.value = builder_.reference(std::as_const(object.value));
    const Scanner::Buffer& buffer = buffers_[object.buffer];
    whole.byteLength = buffer.contents.size();
    Value view = makeView(std::move(object.value), buffer, whole);
    for (Referent& slot : std::span(objects_).subspan(firstId, ids)) slot.value = view;
    return view;
  }

  // Containers

  template <auto readContainer>
  Value nested() {
    if (depth_ == kMaxDepth) throwTooDeep();
    const size_t start = valueStart_;
    depth_++;
    Value container = (this->*readContainer)();
    depth_--;
    valueStart_ = start;
    return container;
  }

  Value end(auto& container) { return in_.failed() ? Value() : builder_.end(container); }

  bool readProperty(auto& object, Text name) {
    charge(kCosts.property + name.bytes.size());
    auto key = builder_.key(object, name);
    if (in_.failed()) return false;
    Value value = readValue();
    if (in_.failed()) return false;
    builder_.property(object, std::move(key), std::move(value));
    return true;
  }

  bool readElement(auto& array) {
    Value value = readValue();
    if (in_.failed()) return false;
    builder_.element(array, std::move(value));
    return true;
  }

  [[gnu::noinline]] Value readObject() {
    auto object = builder_.object();
    remember(object, kCosts.object);
    uint32_t count = 0;
    for (; !in_.take(kEndObject); count++) {
      if (!readProperty(object, in_.key())) return {};
    }
    if (count > 0) charge(kCosts.table);
    in_.expectCount(count);
    return end(object);
  }

  [[gnu::noinline]] Value readDenseArray() {
    const uint32_t length = in_.varint();
    auto array = builder_.array(length);
    remember(array, kCosts.array);
    for (uint32_t i = 0; i < length; i++) {
      if (in_.take(kHole)) {
        charge(kCosts.slot);
        builder_.holes(array, 1);
        continue;
      }
      if (!readElement(array)) return {};
    }
    return readRestOfArray(array, kEndDenseArray, 0, length) ? end(array) : Value();
  }

  [[gnu::noinline]] Value readSparseArray() {
    const uint32_t length = in_.varint();
    auto array = builder_.array(length);
    remember(array, kCosts.array);
    uint32_t count = 0;
    uint32_t next = 0;
    for (; const std::optional<uint32_t> index = in_.takeIndex(); count++) {
      if (*index < next || *index >= length) return fail("an index that is out of order");
      if (*index > next) builder_.holes(array, *index - next);
      if (!readElement(array)) return {};
      next = *index + 1;
    }
    if (in_.failed()) return {};
    if (length > next) builder_.holes(array, length - next);
    return readRestOfArray(array, kEndSparseArray, count, length) ? end(array) : Value();
  }

  /** Its properties, and the counts at its end. */
  bool readRestOfArray(auto& array, uint8_t endTag, uint32_t count, uint32_t length) {
    for (; !in_.take(endTag); count++) {
      if (!readProperty(array, in_.keyOfArray())) return false;
    }
    in_.expectCount(count);
    in_.expectCount(length);
    return true;
  }

  [[gnu::noinline]] Value readMap() {
    auto map = builder_.map();
    remember(map, kCosts.map);
    uint32_t count = 0;
    for (; !in_.take(kEndMap); count += 2) {
      charge(kCosts.entry);
      Value key = readValue();
      if (in_.failed()) return {};
      Value value = readValue();
      if (in_.failed()) return {};
      builder_.entry(map, std::move(key), std::move(value));
    }
    in_.expectCount(count);
    return end(map);
  }

  [[gnu::noinline]] Value readSet() {
    auto set = builder_.set();
    remember(set, kCosts.set);
    uint32_t count = 0;
    for (; !in_.take(kEndSet); count++) {
      charge(kCosts.member);
      Value member = readValue();
      if (in_.failed()) return {};
      builder_.member(set, std::move(member));
    }
    in_.expectCount(count);
    return end(set);
  }

  [[gnu::noinline]] Value readError() {
    const Scanner::ErrorHead head = in_.errorHead();
    if (head.message) charged(*head.message);
    if (head.stack) charged(*head.stack);
    auto error = builder_.error(*head.type, head.message, head.stack);
    remember(error, kCosts.error);
    if (head.hasCause) {
      Value cause = readValue();
      if (in_.failed()) return {};
      builder_.cause(error, std::move(cause));
    }
    return in_.take(kEndError) ? end(error) : fail("an error that does not end");
  }

  Scanner in_;
  B& builder_;
  ValueBudget& budget_;
  /** By id, which is the order of their beginnings. */
  std::vector<Referent> objects_;
  std::vector<Scanner::Buffer> buffers_;
  size_t depth_ = 0;
  size_t valueStart_ = 0;
  /** How many instances with a `toJSON` stand for the next value. They have the ids before its own. */
  size_t standIns_ = 0;
};

/**
 * Reads all that a sandbox writes for its host. The bytes may be hostile, but must not
 * change meanwhile. Throws a CloneFault if they are malformed, or the value is past a limit.
 */
template <HostBuilder B>
B::Value read(Bytes clone, B& builder, ValueBudget& budget) {
  if (clone.size() > budget.maxBytes()) throwTooLarge(budget.maxBytes());
  CloneReader<B> reader(clone, builder, budget);
  try {
    typename B::Value value = reader.readAll();
    if (reader.fault() == nullptr) return value;
  } catch (const CloneFault& fault) {
    // Otherwise it is only a result of the first fault.
    if (reader.fault() == nullptr) {
      if (fault.kind() != CloneFault::Kind::kUnsupported) throw;
      throw CloneFault(fault.kind(), withPath(fault.what(), reader.beforeLastValue()));
    }
  }
  throwMalformed(reader.fault());
}

}  // namespace bulkhead::clone

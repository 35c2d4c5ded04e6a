#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ipc/clone/fault.h"
#include "ipc/clone/format.h"
#include "ipc/clone/text.h"

namespace bulkhead::clone {

/**
 * Writes one value in V8's clone format, part by part. Past a limit it throws a CloneFault, and must be `reset`.
 *
 *     writer.beginObject();
 *     writer.utf8("id"), writer.number(7);
 *     writer.end();
 *     send(writer.bytes());
 *
 * Whatever writes an object returns its id. Give that to `reference` on meeting the same object again.
 */
class CloneWriter {
 public:
  using Id = uint32_t;

  explicit CloneWriter(size_t maxBytes) { reset(maxBytes); }

  /** Starts another value, and keeps the memory unless it is large. */
  void reset(size_t maxBytes);
  Bytes bytes() const { return {memory_.get(), size_}; }

  /** Throws a CloneFault for the value that would be written next, which names its path. */
  [[noreturn]] void refuse(std::string_view why) const;

  void undefined() { startValue(kUndefined); }
  void null() { startValue(kNull); }
  void boolean(bool value) { startValue(value ? kTrue : kFalse); }
  void integer(int32_t value);
  void number(double value);
  void bigInt(BigIntParts value);
  void string(Text text);
  /** Returns where the caller must put the string's `size` bytes. There is room for a final zero after them. */
  uint8_t* blankString(size_t size, bool isTwoByte);
  /** See `toUtf16`. */
  void utf8(std::string_view text);
  void reference(Id id);

  Id date(double milliseconds);
  Id regExp(Text source, std::string_view flags);
  Id boxedBoolean(bool value);
  Id boxedNumber(double value);
  Id boxedBigInt(BigIntParts value);
  Id boxedString(Text text);
  Id buffer(Bytes contents, std::optional<size_t> maxByteLength = {});
  /** Turns the buffer that was just written, or referred to, into a view of it. */
  Id view(const BufferView& view);
  /** A view with a buffer of its own. */
  Id uint8Array(Bytes contents);
  Id nodeBuffer(Bytes contents);

  // Each of these is followed by its contents, and then by `end`.

  /** A key and a value in turn. A key is a string, or a number that is an index. */
  Id beginObject();
  /** `length` values, and then any properties as for an object. */
  Id beginArray(uint32_t length);
  /** As for an object. */
  Id beginSparseArray(uint32_t length);
  /** A key and a value in turn. */
  Id beginMap();
  Id beginSet();
  /** Its cause, if `hasCause`. A stack would show a script the host's code, so it gets one with no frames. */
  Id beginError(const ErrorType& type, std::optional<Text> message, bool hasCause);
  void end();

 private:
  struct Open {
    Tag endTag;
    uint32_t length;
    /** Of the container around it. */
    uint32_t outerCount;
  };

  /** Returns where the next `count` bytes go. */
  uint8_t* extend(size_t count) {
    if (count > room_ - size_) grow(count);
    return memory_.get() + std::exchange(size_, size_ + count);
  }
  void grow(size_t count);

  void put(uint8_t byte) { *extend(1) = byte; }
  void putVarint(size_t value);
  void putBytes(Bytes bytes);
  void putStringHeader(size_t size, bool isTwoByte);
  void putString(Text text);
  void putBigInt(BigIntParts value);

  void startValue(Tag tag) {
    count_++;
    put(tag);
  }
  Id startObject(Tag tag);
  Id begin(Tag tag, Tag endTag, uint32_t length = 0);

  std::unique_ptr<uint8_t[]> memory_;
  size_t capacity_ = 0;
  /** The capacity or the limit, whichever is less. */
  size_t room_ = 0;
  size_t size_ = 0;
  size_t maxBytes_ = 0;
  Id nextId_ = 0;
  /** The values so far in the innermost container. */
  uint32_t count_ = 0;
  std::vector<Open> open_;
};

}  // namespace bulkhead::clone

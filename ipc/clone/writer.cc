#include "ipc/clone/writer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ipc/clone/embedder_objects.h"
#include "ipc/clone/walk.h"

namespace bulkhead::clone {

void CloneWriter::reset(size_t maxBytes) {
  if (capacity_ > kMiB) {
    memory_.reset();
    capacity_ = 0;
  }
  maxBytes_ = std::min<size_t>(maxBytes, UINT32_MAX);
  room_ = std::min(capacity_, maxBytes_);
  size_ = nextId_ = count_ = 0;
  open_.clear();
  put(kVersion);
  put(kFormatVersion);
}

void CloneWriter::refuse(std::string_view why) const {
  throw CloneFault(CloneFault::Kind::kUnsupported, withPath(why, bytes()));
}

void CloneWriter::grow(size_t count) {
  if (count > maxBytes_ - size_) throwTooLarge(maxBytes_);
  // The slack takes the tags that follow a large string or buffer.
  room_ = capacity_ = std::min(std::max(2 * capacity_, size_ + count + 256), maxBytes_);
  auto larger = std::make_unique_for_overwrite<uint8_t[]>(capacity_);
  std::ranges::copy(bytes(), larger.get());
  memory_ = std::move(larger);
}

void CloneWriter::putVarint(size_t value) {
  encodeVarint(value, [this](uint8_t byte) { put(byte); });
}

void CloneWriter::putBytes(Bytes bytes) { std::ranges::copy(bytes, extend(bytes.size())); }

void CloneWriter::putStringHeader(size_t size, bool isTwoByte) {
  // V8 aligns two-byte characters.
  if (isTwoByte && (size_ + 1 + ((std::bit_width(size | 1) + 6) / 7)) % 2 != 0) put(kPadding);
  put(isTwoByte ? kTwoByteString : kOneByteString);
  putVarint(size);
}

void CloneWriter::putString(Text text) {
  putStringHeader(text.bytes.size(), text.isTwoByte);
  putBytes(text.bytes);
}

void CloneWriter::putBigInt(BigIntParts value) {
  Bytes digits = value.magnitude;
  while (!digits.empty() && digits.back() == 0) digits = digits.first(digits.size() - 1);
  const size_t size = roundUp(digits.size(), sizeof(uint64_t));
  putVarint((size << 1) | static_cast<size_t>(value.negative && size > 0));
  putBytes(digits);
  for (size_t i = digits.size(); i < size; i++) put(0);
}

void CloneWriter::integer(int32_t value) {
  startValue(kInt32);
  putVarint((static_cast<uint32_t>(value) << 1) ^ static_cast<uint32_t>(value >> 31));
}

void CloneWriter::number(double value) {
  if (value >= INT32_MIN && value <= INT32_MAX) {
    const auto whole = static_cast<int32_t>(value);
    if (whole == value && (whole != 0 || !std::signbit(value))) return integer(whole);
  }
  startValue(kDouble);
  putBytes(bytesOf(value));
}

void CloneWriter::bigInt(BigIntParts value) {
  startValue(kBigInt);
  putBigInt(value);
}

void CloneWriter::string(Text text) {
  count_++;
  putString(text);
}

uint8_t* CloneWriter::blankString(size_t size, bool isTwoByte) {
  count_++;
  putStringHeader(size, isTwoByte);
  uint8_t* blank = extend(size + sizeof(char16_t));
  size_ -= sizeof(char16_t);
  return blank;
}

void CloneWriter::utf8(std::string_view text) {
  if (isAscii(asBytes(text))) return string({asBytes(text)});
  if (text.size() / 2 > maxBytes_) throwTooLarge(maxBytes_);
  const std::u16string units = toUtf16(text);
  string({{reinterpret_cast<const uint8_t*>(units.data()), 2 * units.size()}, true});
}

void CloneWriter::reference(Id id) {
  startValue(kReference);
  putVarint(id);
}

CloneWriter::Id CloneWriter::startObject(Tag tag) {
  startValue(tag);
  return nextId_++;
}

CloneWriter::Id CloneWriter::date(double milliseconds) {
  const Id id = startObject(kDate);
  putBytes(bytesOf(milliseconds));
  return id;
}

CloneWriter::Id CloneWriter::regExp(Text source, std::string_view flags) {
  uint32_t bits = 0;
  for (const char flag : flags) {
    const size_t bit = kRegExpFlags.find(flag);
    if (bit == std::string_view::npos || flag == ' ') refuse(std::string("a RegExp has no flag '") + flag + "'");
    bits |= 1U << bit;
  }
  const Id id = startObject(kRegExp);
  putString(source);
  putVarint(bits);
  return id;
}

CloneWriter::Id CloneWriter::boxedBoolean(bool value) { return startObject(value ? kTrueObject : kFalseObject); }

CloneWriter::Id CloneWriter::boxedNumber(double value) {
  const Id id = startObject(kNumberObject);
  putBytes(bytesOf(value));
  return id;
}

CloneWriter::Id CloneWriter::boxedBigInt(BigIntParts value) {
  const Id id = startObject(kBigIntObject);
  putBigInt(value);
  return id;
}

CloneWriter::Id CloneWriter::boxedString(Text text) {
  const Id id = startObject(kStringObject);
  putString(text);
  return id;
}

CloneWriter::Id CloneWriter::buffer(Bytes contents, std::optional<size_t> maxByteLength) {
  if (maxByteLength > UINT32_MAX) refuse("an ArrayBuffer that may grow to 4 GB cannot be cloned");
  const Id id = startObject(maxByteLength ? kResizableBuffer : kBuffer);
  putVarint(contents.size());
  if (maxByteLength) putVarint(*maxByteLength);
  putBytes(contents);
  return id;
}

CloneWriter::Id CloneWriter::view(const BufferView& view) {
  put(kView);
  put(view.type->tag);
  putVarint(view.byteOffset);
  putVarint(view.byteLength);
  put((view.tracksLength ? kTracksLength : 0) | (view.isOfResizable ? kIsOfResizable : 0));
  return nextId_++;
}

CloneWriter::Id CloneWriter::uint8Array(Bytes contents) {
  buffer(contents);
  return view({.type = findViewType("Uint8Array"), .byteLength = contents.size()});
}

CloneWriter::Id CloneWriter::nodeBuffer(Bytes contents) {
  const Id id = startObject(kEmbedderObject);
  putBytes(EmbedderObjectFields::ownBytes(kNodeBuffer, contents.size()).bytes());
  putBytes(contents);
  return id;
}

CloneWriter::Id CloneWriter::begin(Tag tag, Tag endTag, uint32_t length) {
  if (open_.size() == kMaxDepth) throwTooDeep();
  const Id id = startObject(tag);
  open_.push_back({endTag, length, std::exchange(count_, 0)});
  return id;
}

CloneWriter::Id CloneWriter::beginObject() { return begin(kBeginObject, kEndObject); }
CloneWriter::Id CloneWriter::beginMap() { return begin(kBeginMap, kEndMap); }
CloneWriter::Id CloneWriter::beginSet() { return begin(kBeginSet, kEndSet); }

CloneWriter::Id CloneWriter::beginArray(uint32_t length) {
  const Id id = begin(kBeginDenseArray, kEndDenseArray, length);
  putVarint(length);
  return id;
}

CloneWriter::Id CloneWriter::beginSparseArray(uint32_t length) {
  const Id id = begin(kBeginSparseArray, kEndSparseArray, length);
  putVarint(length);
  return id;
}

CloneWriter::Id CloneWriter::beginError(const ErrorType& type, std::optional<Text> message, bool hasCause) {
  const Id id = begin(kError, kEndError);
  if (type.tag != '\0') put(type.tag);
  if (message) {
    put(kErrorMessage);
    putString(*message);
  }
  const Text detail = message.value_or(Text{});
  const std::string heading = std::string(type.name) + (detail.bytes.empty() ? "" : ": ");
  put(kErrorStack);
  putStringHeader((heading.size() * (detail.isTwoByte ? 2 : 1)) + detail.bytes.size(), detail.isTwoByte);
  for (const char letter : heading) {
    put(letter);
    if (detail.isTwoByte) put(0);
  }
  putBytes(detail.bytes);
  if (hasCause) put(kErrorCause);
  return id;
}

void CloneWriter::end() {
  const auto [endTag, length, outerCount] = open_.back();
  open_.pop_back();
  const uint32_t count = std::exchange(count_, outerCount);
  put(endTag);
  if (endTag == kEndMap || endTag == kEndSet) {
    putVarint(count);
  } else if (endTag != kEndError) {
    putVarint((endTag == kEndDenseArray ? count - length : count) / 2);
    if (endTag != kEndObject) putVarint(length);
  }
}

}  // namespace bulkhead::clone

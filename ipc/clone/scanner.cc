#include "ipc/clone/scanner.h"

#include <algorithm>
#include <charconv>

namespace bulkhead::clone {
namespace {

constexpr uint32_t kLargestIndex = UINT32_MAX - 1;
constexpr const char* kUnfitView = "a view that does not fit its buffer";

constexpr uint32_t bitOfFlag(char flag) { return 1U << kRegExpFlags.find(flag); }

void readViewFlags(Scanner& in, BufferView& view) {
  const uint32_t flags = in.varint();
  if (flags > (kTracksLength | kIsOfResizable)) in.fail(kUnfitView);
  view.tracksLength = (flags & kTracksLength) != 0;
  view.isOfResizable = (flags & kIsOfResizable) != 0;
}

}  // namespace

bool isIndex(Text text) {
  if (text.length() == 0 || text.length() > 10 || (text[0] == '0' && text.length() > 1)) return false;
  uint64_t index = 0;
  for (size_t i = 0; i < text.length(); i++) {
    if (text[i] < '0' || text[i] > '9') return false;
    index = (10 * index) + (text[i] - '0');
  }
  return index <= kLargestIndex;
}

uint8_t Scanner::fail(const char* why) {
  if (!failed()) fault_ = why;
  at_ = end_;
  return 0;
}

Text Scanner::twoByteText(uint8_t tag) {
  const Bytes units = bytes(varint());
  if (tag == kTwoByteString && units.size() % 2 == 0) return {units, true};
  fail("a bad string");
  return {};
}

std::optional<uint32_t> Scanner::takeIndex() {
  double index = 0;
  if (take(kInt32)) {
    index = zigzag();
  } else if (take(kDouble)) {
    index = number();
  } else {
    return {};
  }
  if (index != std::floor(index) || index < 0 || index > kLargestIndex) return fail("a key that is no index");
  return static_cast<uint32_t>(index);
}

Text Scanner::rareKey() {
  const std::optional<uint32_t> index = takeIndex();
  if (!index) return text(tag());
  return {asBytes({digits_.begin(), std::to_chars(digits_.begin(), digits_.end(), *index).ptr})};
}

Text Scanner::keyOfArray() {
  const Text name = key();
  constexpr std::string_view kLength = "length";
  if (isIndex(name) || (name.length() == kLength.size() && name.toUtf8() == kLength))
    fail("a property that would change an array's elements");
  return name;
}

BigIntParts Scanner::bigInt() {
  const uint32_t signAndSize = varint();
  const BigIntParts value{(signAndSize & 1) != 0, bytes(signAndSize >> 1)};
  if (value.negative && std::ranges::all_of(value.magnitude, std::logical_not())) fail("a BigInt of -0");
  return value;
}

uint32_t Scanner::regExpBits() {
  const uint32_t bits = varint();
  constexpr uint32_t kBothUnicodes = bitOfFlag('u') | bitOfFlag('v');
  const bool areKnown = bits >> kRegExpFlags.size() == 0 && (bits & bitOfFlag(' ')) == 0;
  return areKnown && (bits & kBothUnicodes) != kBothUnicodes ? bits : fail("a RegExp with bad flags");
}

std::string Scanner::regExpFlags() {
  const uint32_t bits = regExpBits();
  std::string flags;
  // In the order of RegExp.prototype.flags.
  for (const char flag : std::string_view("dgimsuvy")) {
    if ((bits & bitOfFlag(flag)) != 0) flags += flag;
  }
  return flags;
}

Scanner::Buffer Scanner::buffer(uint8_t tag) {
  const size_t size = varint();
  std::optional<size_t> maxByteLength;
  if (tag == kResizableBuffer) maxByteLength = varint();
  if (size > maxByteLength.value_or(size)) fail("a buffer that is past its largest size");
  return {bytes(size), maxByteLength};
}

const ViewType& Scanner::viewType() {
  const auto tag = static_cast<char>(next());
  const auto* type = std::ranges::find(kViewTypes, tag, &ViewType::tag);
  if (type != kViewTypes.end()) return *type;
  if (tag != kNodeBuffer.tag) fail("an unknown kind of view");
  return kNodeBuffer;
}

BufferView Scanner::view() {
  BufferView view{.type = &viewType(), .byteOffset = varint(), .byteLength = varint()};
  readViewFlags(*this, view);
  return view;
}

BufferView Scanner::fit(BufferView view, const Buffer& buffer) {
  const size_t size = buffer.contents.size();
  const size_t elementBytes = view.type->elementBytes;
  const bool flagsAgree = buffer.maxByteLength ? view.isOfResizable : !view.isOfResizable && !view.tracksLength;
  if (!flagsAgree || view.byteOffset + view.byteLength > size ||
      (view.byteOffset | view.byteLength) % elementBytes != 0) {
    fail(kUnfitView);
  } else if (view.tracksLength) {
    view.byteLength = (size - view.byteOffset) / elementBytes * elementBytes;
  }
  return view;
}

Scanner::ErrorHead Scanner::errorHead() {
  const auto tagged = std::span(kErrorTypes).subspan(1);
  const auto type = std::ranges::find_if(tagged, [this](const ErrorType& each) { return take(each.tag); });
  ErrorHead head{.type = type == tagged.end() ? kErrorTypes.data() : &*type};
  if (take(kErrorMessage)) head.message = text(tag());
  if (take(kErrorStack)) head.stack = text(tag());
  head.hasCause = take(kErrorCause);
  return head;
}

Scanner::EmbedderObjectHead Scanner::embedderObjectHead() {
  EmbedderObjectHead head{.kind = static_cast<EmbedderObject>(next())};
  if (head.kind > kJson) fail("an object that only a context could revive");
  if (head.kind == kPort) head.portIndex = varint();
  if (head.kind == kOwnBytes || head.kind == kWholeView) head.view.type = &viewType();
  if (head.kind == kOwnBytes) head.ownBytes = bytes(varint());
  if (head.kind == kWholeView) readViewFlags(*this, head.view);
  return head;
}

}  // namespace bulkhead::clone

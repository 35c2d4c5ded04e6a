#include "clients/cpp/clone/scanner.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace bulkhead::clone {
namespace {

using namespace ipc::clone;

constexpr uint32_t kLargestIndex = UINT32_MAX - 1;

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

Scanner::Scanner(Bytes clone, size_t maxBytes) : clone_(clone), cursor_(clone) {
  if (clone.size() > maxBytes) throwTooLarge(maxBytes);
  if (!cursor_.takeHeader()) throwMalformed("an unknown version");
}

double Scanner::number() {
  const double value = checked(cursor_.number());
  // Engines give meanings of their own to some NaNs, such as a hole in an array.
  return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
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
  if (index != std::floor(index) || index < 0 || index > kLargestIndex) throwMalformed("a key that is no index");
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
    throwMalformed("a property that would change an array's elements");
  return name;
}

BigInt Scanner::bigInt() {
  const uint32_t signAndSize = varint();
  const BigInt value{(signAndSize & 1) != 0, checked(cursor_.bytes(signAndSize >> 1))};
  if (value.negative && std::ranges::all_of(value.magnitude, std::logical_not())) throwMalformed("a BigInt of -0");
  return value;
}

std::string Scanner::regExpFlags() {
  uint32_t bits = varint();
  std::string flags;
  // In the order of RegExp.prototype.flags.
  for (const char flag : std::string_view("dgimsuvy")) {
    const uint32_t bit = 1U << kRegExpFlags.find(flag);
    if ((bits & bit) != 0) flags += flag;
    bits &= ~bit;
  }
  if (bits != 0 || flags.contains("uv")) throwMalformed("a RegExp with bad flags");
  return flags;
}

Scanner::Buffer Scanner::buffer(uint8_t tag) {
  const size_t size = varint();
  std::optional<size_t> maxByteLength;
  if (tag == kResizableBuffer) maxByteLength = varint();
  if (size > maxByteLength.value_or(size)) throwMalformed("a buffer that is past its largest size");
  return {checked(cursor_.bytes(size)), maxByteLength};
}

const ViewType& Scanner::viewType() {
  const auto tag = static_cast<char>(checked(cursor_.next()));
  if (tag == kNodeBuffer.tag) return kNodeBuffer;
  const auto* type = std::ranges::find(kViewTypes, tag, &ViewType::tag);
  if (type == kViewTypes.end()) throwMalformed("an unknown kind of view");
  return *type;
}

View Scanner::view(const Buffer& buffer) {
  const View view{.type = &viewType(), .byteOffset = varint(), .byteLength = varint()};
  return checkedView(view, varint(), buffer);
}

View Scanner::checkedView(View view, uint32_t flags, const Buffer& buffer) {
  const ViewType* type = view.type;
  const size_t size = buffer.contents.size();
  const bool flagsAgree = buffer.maxByteLength ? (flags & ~kTracksLength) == kIsOfResizable : flags == 0;
  if (!flagsAgree || view.byteOffset + view.byteLength > size ||
      (view.byteOffset | view.byteLength) % type->elementBytes != 0) {
    throwMalformed("a view that does not fit its buffer");
  }
  view.tracksLength = (flags & kTracksLength) != 0;
  if (view.tracksLength) view.byteLength = (size - view.byteOffset) / type->elementBytes * type->elementBytes;
  return view;
}

const ErrorType& Scanner::errorType() {
  for (const ErrorType& type : std::span(kErrorTypes).subspan(1)) {
    if (take(type.tag)) return type;
  }
  return kErrorTypes.front();
}

void Scanner::expectEnd() const {
  if (cursor_.remaining() > 0) throwMalformed("bytes after its end");
}

size_t costOfParsing(Text source, std::string_view flags) {
  size_t cost = 16 * Budget::kSlot * source.length();
  if (flags.find_first_of("uv") == std::string_view::npos) return cost;
  // Each \p{...} is expanded into a set of up to thousands of ranges, or with `v` of strings.
  const size_t perProperty = flags.contains('v') ? 4 * kMiB : 256 * kKiB;
  for (size_t i = 1; i < source.length(); i++) {
    if (source[i - 1] == '\\' && (source[i] == 'p' || source[i] == 'P')) cost += perProperty;
  }
  return cost;
}

}  // namespace bulkhead::clone

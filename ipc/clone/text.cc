#include "ipc/clone/text.h"

#include <array>
#include <bit>
#include <cstring>

namespace bulkhead::clone {
namespace {

bool isLead(char32_t unit) { return (unit & 0xfc00) == 0xd800; }
bool isTrail(char32_t unit) { return (unit & 0xfc00) == 0xdc00; }

void appendUtf8(std::string& out, char32_t point) {
  if (point < 0x80) return out.push_back(static_cast<char>(point));
  const int more = 1 + static_cast<int>(point >= 0x800) + static_cast<int>(point >= 0x10000);
  out.push_back(static_cast<char>((0xff80 >> more) | (point >> (6 * more))));
  for (int i = more - 1; i >= 0; i--) out.push_back(static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3f)));
}

/** Removes one code point from the front. */
char32_t takePoint(Bytes& utf8) {
  constexpr char32_t kReplacement = 0xfffd;
  constexpr std::array<char32_t, 4> kSmallest{0, 0x80, 0x800, 0x10000};
  const uint8_t first = utf8.front();
  utf8 = utf8.subspan(1);
  if (first < 0x80) return first;
  const size_t more = std::countl_one(first) - 1;
  if (more == 0 || more > 3 || more > utf8.size()) return kReplacement;
  char32_t point = first & (0x3f >> more);
  for (const uint8_t byte : utf8.first(more)) {
    if ((byte & 0xc0) != 0x80) return kReplacement;
    point = (point << 6) | (byte & 0x3f);
  }
  if (point < kSmallest.at(more) || point > 0x10ffff) return kReplacement;
  utf8 = utf8.subspan(more);
  return point;
}

}  // namespace

bool isAscii(Bytes bytes) {
  uint64_t all = 0;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    all |= word;
  }
  for (const uint8_t byte : bytes) all |= byte;
  return (all & 0x8080808080808080) == 0;
}

std::string Text::toUtf8() const {
  if (!isTwoByte && isAscii(bytes)) return std::string(asText(bytes));
  std::string out;
  out.reserve(bytes.size());
  for (size_t i = 0; i < length(); i++) {
    char32_t point = (*this)[i];
    if (isLead(point) && i + 1 < length() && isTrail((*this)[i + 1])) {
      point = 0x10000 + ((point & 0x3ff) << 10) + ((*this)[++i] & 0x3ff);
    }
    appendUtf8(out, point);
  }
  return out;
}

std::u16string toUtf16(std::string_view utf8) {
  std::u16string out;
  out.reserve(utf8.size());
  for (Bytes rest = asBytes(utf8); !rest.empty();) {
    const char32_t point = takePoint(rest);
    if (point >= 0x10000) out.push_back(0xd800 + ((point - 0x10000) >> 10));
    out.push_back(static_cast<char16_t>(point >= 0x10000 ? 0xdc00 + (point & 0x3ff) : point));
  }
  return out;
}

}  // namespace bulkhead::clone

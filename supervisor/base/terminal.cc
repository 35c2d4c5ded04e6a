#include "supervisor/base/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace bulkhead {
namespace {

/** The length of the colour sequence (SGR) that starts `text`, or zero. */
size_t colorLength(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const size_t end = text.find_first_not_of("0123456789;:", 2);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

/** The length of the UTF-8 character that starts `text`, or zero if it is a control or malformed. */
size_t printableLength(std::string_view text) {
  const auto byte = [&](size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return (lead >= ' ' && lead != 0x7f) || lead == '\n' || lead == '\t' ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  // The C1 controls, and longer spellings of any control.
  if (((lead == 0xc2 || lead == 0xe0) && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90)) return 0;
  const size_t length = std::countl_one(static_cast<unsigned char>(lead));
  for (size_t at = 1; at < length; at++) {
    if ((byte(at) & 0xc0) != 0x80) return 0;
  }
  return length;
}

/** `character` is one whole UTF-8 sequence. */
uint32_t decode(std::string_view character) {
  uint32_t code = static_cast<unsigned char>(character.front()) & (0xffU >> character.size());
  for (const char byte : character.substr(1)) code = (code << 6) | (byte & 0x3f);
  return code;
}

/** Line breaks, marks of direction, characters of no width, and numbers that are no characters. */
bool isDeceptive(uint32_t code) {
  constexpr std::array<std::pair<uint32_t, uint32_t>, 9> kRanges{{{0, 0x1f},
                                                                  {0x61c, 0x61c},
                                                                  {0x200b, 0x200f},
                                                                  {0x2028, 0x202e},
                                                                  {0x2060, 0x206f},
                                                                  {0xd800, 0xdfff},
                                                                  {0xfeff, 0xfeff},
                                                                  {0xe0000, 0xe007f},
                                                                  {0x110000, UINT32_MAX}}};
  return std::ranges::any_of(kRanges, [code](auto range) { return code >= range.first && code <= range.second; });
}

}  // namespace

std::string escapeForTerminal(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    if (text.starts_with("\r\n")) text.remove_prefix(1);
    const size_t length = std::max(colorLength(text), printableLength(text));
    if (length > 0) {
      safe += text.substr(0, length);
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string escapeName(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = printableLength(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (length > 0 && !isDeceptive(decode(character))) {
      safe += character;
    } else if (length > 1) {
      safe += fmt::format("\\u{{{:x}}}", decode(character));
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

bool canRedraw(int fd) {
  const char* type = std::getenv("TERM");
  return isatty(fd) != 0 && (type == nullptr || std::string_view(type) != "dumb");
}

std::string prefixLines(std::string_view prefix, std::string_view lines) {
  std::string prefixed;
  while (!lines.empty()) {
    const size_t length = std::min(lines.find('\n'), lines.size() - 1) + 1;
    prefixed.append(prefix).append(lines.substr(0, length));
    lines.remove_prefix(length);
  }
  return prefixed;
}

}  // namespace bulkhead

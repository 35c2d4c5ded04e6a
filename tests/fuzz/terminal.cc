// What a script prints, on its way to a terminal. The C library's decoder stands in for the terminal's.
#include "supervisor/base/terminal.h"

#include <algorithm>
#include <clocale>
#include <cuchar>

#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

void expectHarmless(const std::string& shown) {
  static const bool kHasUtf8 = std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr;
  expect(kHasUtf8, "there is no UTF-8 locale");
  for (size_t at = 0; at < shown.size();) {
    std::mbstate_t state{};
    char32_t code = 0;
    size_t length = std::mbrtoc32(&code, &shown[at], shown.size() - at, &state);
    // Surrogates are all that a decoder may refuse: a terminal shows them as a replacement character.
    if (length > 4 && shown[at] == '\xed') {
      at += 3;
      continue;
    }
    expect(length >= 1 && length <= 4, "malformed UTF-8 got through");
    if (code == '\x1b') {
      const size_t end = shown.find_first_not_of("0123456789;:", at + 2);
      expect(shown[at + 1] == '[' && end != std::string::npos && shown[end] == 'm', "an escape got through");
      length = end + 1 - at;
    } else {
      expect(code == '\n' || code == '\t' || (code >= ' ' && (code < 0x7f || code > 0x9f)), "a control got through");
    }
    at += length;
  }
}

}  // namespace

void fuzz(Input& input) {
  // Two writes, since a sequence might be split to get it past.
  const std::string first = input.ConsumeRandomLengthString();
  const std::string second = input.ConsumeRemainingBytesAsString();
  expectHarmless(escapeForTerminal(first) + escapeForTerminal(second));

  const std::string name = escapeName(first);
  expectHarmless(name);
  expect(name.find_first_of("\x1b\n\t") == std::string::npos, "a name has a colour, a newline or a tab");

  const std::string lines = prefixLines("[a] ", first + '\n');
  expect(lines.size() == first.size() + 1 + (4 * (1 + std::ranges::count(first, '\n'))), "a line has no prefix");
}

}  // namespace bulkhead::testing

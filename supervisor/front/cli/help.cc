#include "supervisor/front/cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace bulkhead {
namespace {

constexpr size_t kWidth = 80;
/** A longer form has a line to itself. */
constexpr size_t kLongestForm = 24;

/** Goes on from `line` with the words of `text`, each line of which starts at `column`. */
std::string wrap(std::string line, size_t column, std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    // A line that started with an option would look like an entry.
    size_t end = text.find(' ');
    while (end != std::string_view::npos && text.substr(end).starts_with(" -")) end = text.find(' ', end + 1);
    const std::string_view word = text.substr(0, end);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (line.size() > column && line.size() + 1 + word.size() > kWidth) lines += std::exchange(line, "") + '\n';
    line.resize(line.size() > column ? line.size() + 1 : column, ' ');
    line += word;
  }
  return lines + line + '\n';
}

}  // namespace

std::string HelpPage::toText() const {
  size_t longest = 0;
  std::vector<std::string_view> sections;
  for (const Entry& entry : entries) {
    if (entry.form.size() <= kLongestForm) longest = std::max(longest, entry.form.size());
    if (!std::ranges::contains(sections, entry.section)) sections.push_back(entry.section);
  }

  std::string text = fmt::format("Usage: {}\n\n{}", usage, wrap("", 0, summary + '.'));
  for (const std::string_view section : sections) {
    text += fmt::format("\n{}:\n", section);
    for (const Entry& entry : entries) {
      if (entry.section != section) continue;
      std::string line = "  " + entry.form;
      if (entry.form.size() > longest) text += std::exchange(line, "") + '\n';
      text += wrap(line, longest + 4, entry.meaning);
    }
  }
  return footer.empty() ? text : fmt::format("{}\n{}\n", text, footer);
}

}  // namespace bulkhead

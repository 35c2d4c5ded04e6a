#include "top/widgets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ftxui/screen/string.hpp>
#include <numeric>
#include <ranges>

namespace bulkhead::top {
namespace {

using namespace ftxui;

constexpr std::array kEighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

auto lastOf(const Series& series, int count) {
  return series | std::views::drop(std::max<ptrdiff_t>(std::ssize(series) - count, 0));
}

std::string repeat(const char* glyph, int count) {
  std::string text;
  for (int i = 0; i < count; i++) text += glyph;
  return text;
}

}  // namespace

std::string fit(const std::string& text, int width) {
  if (width <= 0) return "";
  // One for each cell: an empty one follows each wide character.
  const std::vector<std::string> cells = Utf8ToGlyphs(text);
  std::string fitted;
  if (std::ssize(cells) <= width) {
    fitted = std::accumulate(cells.begin(), cells.end(), fitted);
  } else {
    auto headEnd = cells.begin() + ((width - 1) / 3);
    const auto tail = cells.end() - (width - 1 - (headEnd - cells.begin()));
    if (headEnd->empty()) --headEnd;
    fitted = std::accumulate(tail, cells.end(), std::accumulate(cells.begin(), headEnd, fitted) + "…");
  }
  return fitted + repeat(" ", width - string_width(fitted));
}

std::string percent(double share) { return fmt::format("{:.0f}%", share * 100); }

Decorator colorByLevel(double value, double warning, double alarm) {
  if (value >= alarm) return color(Color::Red);
  return value >= warning ? color(Color::Yellow) : nothing;
}

float peakOf(const Series& series, int count, float least) {
  return std::ranges::fold_left(lastOf(series, count), least, std::ranges::max);
}

Element barGraph(const Series& series, float ceiling, int width, int height, Color barColor) {
  // A graph of one line stops short of its top, or it would merge with the one above.
  const int steps = height == 1 ? 7 : 8 * height;
  Elements lines;
  for (int line = height - 1; line >= 0; line--) {
    Elements bars{text(repeat(" ", width - static_cast<int>(series.size())))};
    for (const float value : lastOf(series, width)) {
      const auto eighths = static_cast<int>(std::lround(std::min(value / ceiling, 1.0F) * static_cast<float>(steps)));
      const bool isBaseline = line == 0 && eighths <= 0;
      bars.push_back(text(kEighths.at(isBaseline ? 1 : std::clamp(eighths - (8 * line), 0, 8))) |
                     color(isBaseline ? kFaintColor : barColor));
    }
    lines.push_back(hbox(std::move(bars)));
  }
  return vbox(std::move(lines));
}

Element meter(double share, int width) {
  const auto full = static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * width));
  return hbox({text(repeat("━", full)) | colorByLevel(share, 0.7, 0.9) | color(kMemoryColor),
               text(repeat("─", width - full)) | color(kFaintColor)});
}

}  // namespace bulkhead::top

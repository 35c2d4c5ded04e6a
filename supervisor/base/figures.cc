#include "supervisor/base/figures.h"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead {

std::string shortDuration(Duration duration) {
  const double ms = std::max(Milliseconds(duration).count(), 0.0);
  const auto seconds = static_cast<int64_t>((ms + 50) / 1000);
  if (ms < 0.05) return "0ms";
  if (ms < 9.95) return fmt::format("{:.1f}ms", ms);
  if (ms < 999.5) return fmt::format("{:.0f}ms", ms);
  if (seconds < 60) return fmt::format("{:.1f}s", ms / 1000);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  if (seconds < 100 * 3600) return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d", seconds / (24 * 3600));
}

std::string shortSize(int64_t bytes) {
  constexpr std::string_view kUnits = "KMGTPE";
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1023.5; unit++) size /= 1024;
  std::string number = fmt::format("{:.{}f}", size, unit > 0 && size < 99.95 ? 1 : 0);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return number + kUnits[unit];
}

std::string countOf(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace bulkhead

#include "supervisor/base/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <stdexcept>

namespace bulkhead {
namespace {

/** Over 30 years, or an exabyte: sums of such figures cannot overflow. */
constexpr double kLargest = 1e18;

std::optional<int64_t> parseQuantity(std::string_view text, const std::map<std::string, double>& units) {
  double number = 0;
  const char* end = std::to_address(text.end());
  const auto [rest, error] = std::from_chars(std::to_address(text.begin()), end, number, std::chars_format::fixed);
  std::string unit(std::find_if(rest, end, [](char c) { return c != ' '; }), end);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto scale = units.find(unit);
  if (error != std::errc() || scale == units.end()) return std::nullopt;
  const double quantity = number * scale->second;
  return quantity >= 0 && quantity <= kLargest ? std::optional(static_cast<int64_t>(quantity)) : std::nullopt;
}

double scaleOf(ipc::Unit unit) {
  if (unit == ipc::Unit::kMs) return 1e6;
  return unit == ipc::Unit::kMb ? kMiB : 1;
}

}  // namespace

Limits Limits::of(const ipc::LimitValues& values) {
  Limits limits;
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    const double value = values.at(std::to_underlying(info.limit));
    if (value > 0) limits.set(info.limit, static_cast<int64_t>(std::min(value * scaleOf(info.unit), kLargest)));
  }
  return limits;
}

ipc::LimitValues Limits::values() const {
  ipc::LimitValues values{};
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    values.at(std::to_underlying(info.limit)) =
        static_cast<double>(amount(info.limit).value_or(0)) / scaleOf(info.unit);
  }
  return values;
}

Limits Limits::cappedBy(const Limits& caps) const {
  Limits lower = *this;
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    const auto cap = caps.amount(info.limit);
    if (cap) lower.set(info.limit, std::min(*cap, amount(info.limit).value_or(*cap)));
  }
  return lower;
}

std::string blameLimit(Limit limit, std::string_view what, bool byOption) {
  const ipc::LimitInfo& info = ipc::infoOf(limit);
  return fmt::format("{}; {}{} changes this limit", what, byOption ? "" : "limits.", byOption ? info.option : info.key);
}

std::string formatDuration(Duration duration) {
  const double ms = Milliseconds(duration).count();
  return ms < 1000 ? fmt::format("{:g}ms", ms) : fmt::format("{:g}s", ms / 1000);
}

std::string formatSize(int64_t bytes) {
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit < 4; unit++) size /= 1024;
  return unit == 0 ? fmt::format("{} bytes", bytes) : fmt::format("{:.4g}{}", size, " KMGT"[unit]);
}

Duration parseDuration(std::string_view text) {
  const auto nanoseconds = parseQuantity(text, {{"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}});
  if (nanoseconds.value_or(0) == 0) {
    throw std::invalid_argument("a duration above zero with a unit (ms, s, m or h), such as 500ms");
  }
  return Duration(*nanoseconds);
}

int64_t parseSize(std::string_view text) {
  std::map<std::string, double> units{{"", 1}, {"b", 1}};
  double scale = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    scale *= 1024;
    for (const char* suffix : {"", "b", "ib"}) units[prefix + suffix] = scale;
  }
  const auto bytes = parseQuantity(text, units);
  if (!bytes) throw std::invalid_argument("a size in bytes, K, M or G, such as 64M");
  return *bytes;
}

}  // namespace bulkhead

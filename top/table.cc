#include "top/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <ftxui/screen/string.hpp>

#include "supervisor/base/figures.h"
#include "supervisor/base/terminal.h"
#include "top/widgets.h"

namespace bulkhead::top {
namespace {

using namespace ftxui;

constexpr int kSparkWidth = 8;
/** The user starts to notice. */
constexpr double kSlowMs = 50;
constexpr double kStalledMs = 500;

Element right(const std::string& figure, int width) { return text(fmt::format("{:>{}}", figure, width)); }

Element drawName(const Row& row, int width) {
  const std::string folded = row.folded > 0 ? fmt::format(" +{}", row.folded) : "";
  const std::string name = escapeName(row.context->name);
  const int room = width - string_width(row.branches) - static_cast<int>(folded.size());
  return hbox({text(row.branches) | color(kFaintColor),
               text(fit(name, std::min(room, string_width(name)))) | (row.context->parent.empty() ? bold : nothing),
               text(folded) | color(kCpuColor)});
}

Element drawState(const Row& row, int /*width*/) {
  const std::string& state = row.context->state;
  if (row.context->isStale) return text("no answer") | color(Color::Yellow);
  if (state == "blocked") return text("blocked " + shortDuration(row.context->lasted)) | color(Color::Red) | bold;
  if (state == "idle") return text(state) | dim;
  return text(state) | color(state == "running" ? Color::Green : Color::Yellow);
}

Element drawCpu(const Row& row, int width) { return right(percent(row.history->cpu.back()), width); }

Element drawCpuHistory(const Row& row, int width) { return barGraph(row.history->cpu, 1, width, 1, kCpuColor); }

double shareOfLimit(const Row& row) {
  return row.nearestLimit ? static_cast<double>(row.context->bytes) / static_cast<double>(*row.nearestLimit) : 0;
}

Element drawMemory(const Row& row, int width) {
  return right(shortSize(row.context->bytes), width) | colorByLevel(shareOfLimit(row), 0.7, 0.9);
}

Element drawMeter(const Row& row, int width) { return row.nearestLimit ? meter(shareOfLimit(row), width) : text(""); }

Element drawLimit(const Row& row, int /*width*/) {
  // A worker's is faint if it is only its owner's.
  return text(row.nearestLimit ? shortSize(*row.nearestLimit) : "off") | (row.context->limitBytes ? nothing : dim);
}

Element drawDelay(const Row& row, int width) {
  const Duration delay = row.context->loopDelay;
  return right(shortDuration(delay), width) | colorByLevel(Milliseconds(delay).count(), kSlowMs, kStalledMs);
}

Element drawDelayHistory(const Row& row, int width) {
  const Series& delays = row.history->delayMs;
  return barGraph(delays, peakOf(delays, width, kSlowMs), width, 1, kDelayColor);
}

Element drawUnread(const Row& row, int width) {
  const uint64_t count = row.context->unreadMessages;
  return right(count < 10'000'000 ? std::to_string(count) : fmt::format("{}M", count / 1'000'000), width) |
         (count == 0 ? dim : colorByLevel(static_cast<double>(count), 100, 10'000));
}

Element drawId(const Row& row, int /*width*/) { return text(row.context->id) | dim; }

struct Column {
  const char* title;
  /** The first two are measured. */
  int width;
  bool isFigure;
  std::optional<Order> order;
  /** The narrowest table that has it. */
  int shownFrom;
  Element (*draw)(const Row& row, int width);
};

constexpr std::array<Column, 11> kColumns{{
    {"ID", 0, false, Order::kId, 44, drawId},
    {"NAME", 0, false, Order::kName, 0, drawName},
    {"STATE", 14, false, {}, 26, drawState},
    {"CPU", 4, true, Order::kCpu, 34, drawCpu},
    {"", kSparkWidth, false, {}, 88, drawCpuHistory},
    {"MEMORY", 7, true, Order::kMemory, 52, drawMemory},
    {"", kSparkWidth, false, {}, 98, drawMeter},
    {"LIMIT", 5, false, {}, 62, drawLimit},
    {"DELAY", 6, true, Order::kDelay, 68, drawDelay},
    {"", kSparkWidth, false, {}, 108, drawDelayHistory},
    {"UNREAD", 7, true, Order::kUnread, 76, drawUnread},
}};

std::vector<Column> chooseColumns(const Model& model, int width) {
  std::vector<Column> columns(kColumns.begin(), kColumns.end());
  columns[0].width = 7;
  for (const Row& row : model.rows()) columns[0].width = std::max(columns[0].width, string_width(row.context->id));
  // The cursor's mark takes a cell, and a space follows each column.
  int left = width - 1;
  for (const Column& column : columns) left -= width >= column.shownFrom ? column.width + 1 : 0;
  columns[1].width = std::max(left, 1);
  std::erase_if(columns, [width](const Column& column) { return width < column.shownFrom; });
  return columns;
}

Element drawHeading(const std::vector<Column>& columns, Order order) {
  Elements cells{text(" ")};
  for (const Column& column : columns) {
    std::string title = column.title;
    if (column.order == order) title.insert(column.isFigure ? 0 : title.size(), "▾");
    cells.push_back((column.isFigure ? right(title, column.width) : text(title)) |
                    size(WIDTH, EQUAL, column.width + 1));
  }
  return hbox(std::move(cells)) | bold | color(Color::White) | bgcolor(Color::DeepSkyBlue4Bis);
}

Element drawRow(const std::vector<Column>& columns, const Row& row, bool isSelected) {
  Elements cells{text(isSelected ? "▸" : " ")};
  for (const Column& column : columns) {
    cells.push_back(column.draw(row, column.width) | size(WIDTH, EQUAL, column.width));
    cells.push_back(text(" "));
  }
  const Element line = hbox(std::move(cells));
  return isSelected ? line | color(Color::White) | bgcolor(Color::Grey23) : line;
}

}  // namespace

Element drawTable(const Model& model, size_t first, size_t count, int width) {
  const std::vector<Column> columns = chooseColumns(model, width);
  Elements lines{drawHeading(columns, model.order())};
  for (size_t i = first; i < std::min(first + count, model.rows().size()); i++) {
    lines.push_back(drawRow(columns, model.rows()[i], i == model.cursor()));
  }
  return vbox(std::move(lines));
}

}  // namespace bulkhead::top

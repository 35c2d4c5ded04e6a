#include "top/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ftxui/screen/string.hpp>
#include <ftxui/screen/terminal.hpp>
#include <ranges>
#include <utility>

#include "ipc/base/bytes.h"
#include "supervisor/base/figures.h"
#include "supervisor/base/terminal.h"
#include "top/table.h"
#include "top/widgets.h"

namespace bulkhead::top {
namespace {

using namespace ftxui;
using monitor::Sighting;

constexpr Dimensions kSmallest{.dimx = 16, .dimy = 4};
constexpr int kGraphHeight = 3;
/** The graphs need their titles, and room for some rows above them. */
constexpr Dimensions kSmallestWithGraphs{.dimx = 60, .dimy = 18};

Element drawTitle(const Model& model, int width) {
  const monitor::Census& census = model.census();
  const size_t tabs = std::ranges::count(census.contexts, "", &Sighting::parent);
  const size_t blocked = std::ranges::count(census.contexts, "blocked", &Sighting::state);
  Elements parts;
  if (width >= 60) parts = {text(" bulkhead top  ") | bold, text(countOf(census.supervisors, "supervisor") + " ·")};
  parts.push_back(
      text(fmt::format(" {} · {}", countOf(tabs, "tab"), countOf(census.contexts.size() - tabs, "worker"))));
  if (blocked > 0 && width >= 40) {
    parts.append_range(Elements{text(" · "), text(fmt::format("{} blocked", blocked)) | color(Color::Red)});
  }
  if (width >= 108 && model.hasCensus()) {
    const auto& [cpu, bytes, delays, cpuTime, wallTime] = model.total();
    constexpr int kWidth = 8;
    parts.append_range(Elements{filler(), text(fmt::format("CPU {} ", percent(cpu.back()))),
                                barGraph(cpu, peakOf(cpu, kWidth, 1), kWidth, 1, kCpuColor),
                                text(fmt::format("  memory {} ", shortSize(std::llround(bytes.back())))),
                                barGraph(bytes, 1.5F * peakOf(bytes, kWidth, kMiB), kWidth, 1, kMemoryColor),
                                text(" ")});
  }
  return hbox(std::move(parts));
}

Element drawWhyEmpty(const Model& model) {
  if (!model.hasCensus()) return text("");
  std::string why = "Nothing matches the filter. Esc clears it.";
  if (model.census().contexts.empty()) why = "No tab is running.";
  if (model.census().supervisors == 0) why = "No supervisor is running. Tabs show here as `bulkhead run` starts them.";
  return paragraphAlignCenter(why) | dim | vcenter;
}

Element drawCaption(const Sighting& context, int width) {
  const std::string facts = fmt::format(" {} · process {} · {} old · {} of CPU ", context.id, context.pid,
                                        shortDuration(context.wall), shortDuration(context.cpu));
  const std::string name = escapeName(context.name);
  const int room = std::min(string_width(name), width / 3);
  const int left = width - 2 - room;
  return hbox({text("─ ") | color(kFaintColor), text(fit(name, room)) | bold,
               text(string_width(facts) <= left ? facts : " ") | dim,
               separatorCharacter("─") | color(kFaintColor) | flex});
}

Element drawGraphs(const Row& row, int screenWidth) {
  const int width = (screenWidth - 6) / 3;
  const History& history = *row.history;
  const auto panel = [width](const char* name, const std::string& now, const std::string& top, const Series& series,
                             float ceiling, Color barColor) {
    return vbox({hbox({text(name) | color(barColor), text(" " + now), filler(), text(width >= 28 ? top : "") | dim}),
                 barGraph(series, ceiling, width, kGraphHeight, barColor)}) |
           size(WIDTH, EQUAL, width);
  };
  const float mostBytes = peakOf(history.bytes, width, 0);
  // Against the limit, a small context's graph would be flat.
  const float bytesCeiling =
      std::min(std::max<float>(1.5F * mostBytes, kMiB), static_cast<float>(row.nearestLimit.value_or(INT64_MAX)));
  const float worstMs = peakOf(history.delayMs, width, 0);
  return hbox({text(" "),
               panel("CPU", percent(history.cpu.back()), "peak " + percent(peakOf(history.cpu, width, 0)), history.cpu,
                     1, kCpuColor),
               text("  "),
               panel("memory", shortSize(row.context->bytes), "peak " + shortSize(std::llround(mostBytes)),
                     history.bytes, bytesCeiling, kMemoryColor),
               text("  "),
               panel("loop delay", shortDuration(row.context->loopDelay),
                     "peak " + shortDuration(std::chrono::duration_cast<Duration>(Milliseconds(worstMs))),
                     history.delayMs, std::max(worstMs, 10.0F), kDelayColor)});
}

Element drawStack(const Sighting& context, const Panels& panels, Dimensions room) {
  Elements lines;
  if (panels.stackOf == context.id) {
    for (const std::string& frame : panels.stack | std::views::take(room.dimy)) {
      lines.push_back(text(" " + fit(frame, room.dimx - 1)) | (lines.empty() ? color(Color::Yellow) : nothing));
    }
  }
  return vbox(std::move(lines)) | size(HEIGHT, EQUAL, room.dimy);
}

Element drawKeys(const Model& model, int width) {
  const std::string position =
      model.rows().empty() ? "" : fmt::format("{}/{} ", model.cursor() + 1, model.rows().size());
  // The last ones go first when there is no room.
  const std::array<std::pair<const char*, std::string>, 7> keys{{
      {"q", "quit"},
      {"k", "kill"},
      {"enter", "stack"},
      {"s", fmt::format("sort: {}", kOrderNames.at(std::to_underlying(model.order())))},
      {"/", model.filter().empty() ? "filter" : "filter: " + escapeName(model.filter())},
      {"↑↓", "select"},
      {"←→", "fold"},
  }};
  Elements parts;
  int left = width - string_width(position);
  for (const auto& [key, meaning] : keys) {
    left -= string_width(key) + string_width(meaning) + 3;
    if (left < 0) break;
    parts.append_range(Elements{text(fmt::format(" {} ", key)) | bold | color(kCpuColor), text(meaning + " ")});
  }
  return hbox({hbox(std::move(parts)), filler(), text(position) | dim});
}

Element drawLastLine(const Model& model, const Panels& panels, int width) {
  if (panels.victim) {
    const std::string victim = panels.victim->id + ' ' + escapeName(panels.victim->name);
    return text(fmt::format(" Kill {}? y/n ", fit(victim, std::min(string_width(victim), width - 12)))) | bold |
           color(Color::White) | bgcolor(Color::Red);
  }
  if (panels.editsFilter) return hbox({text(" filter: " + escapeName(model.filter())), text(" ") | inverted});
  return drawKeys(model, width);
}

}  // namespace

Element View::draw(const Model& model, const Panels& panels) {
  const auto [width, height] = Terminal::Size();
  if (width < kSmallest.dimx || height < kSmallest.dimy) return paragraph("Too small. q quits.");

  // What lies below the table takes its lines first. The title, the heading and the last line take three.
  Elements below;
  int rows = height - 3;
  const auto add = [&](Element element, int lines) {
    below.push_back(std::move(element));
    rows -= lines;
  };
  const auto& warnings = model.census().warnings;
  const std::string& notice = panels.notice.empty() && !warnings.empty() ? warnings.front() : panels.notice;
  const int noticeLines = !notice.empty() && rows > 1 ? 1 : 0;
  rows -= noticeLines;
  if (const Row* row = model.selected()) {
    const bool hasGraphs = width >= kSmallestWithGraphs.dimx && height >= kSmallestWithGraphs.dimy;
    const bool hasStack = panels.showsStack && rows >= 3;
    if (hasGraphs || hasStack) add(drawCaption(*row->context, width), 1);
    if (hasGraphs) add(drawGraphs(*row, width), kGraphHeight + 1);
    if (hasGraphs && hasStack) add(separatorLight() | color(kFaintColor), 1);
    if (hasStack) {
      // The table gives way to a deep stack, and the stack takes what a short table leaves.
      const int lines = std::min(std::max<int>(static_cast<int>(panels.stack.size()), 1),
                                 std::max(rows / 2, rows - static_cast<int>(model.rows().size())));
      add(drawStack(*row->context, panels, {.dimx = width, .dimy = lines}), lines);
    }
  }
  if (noticeLines > 0) below.push_back(text(" " + fit(notice, width - 1)) | color(Color::Yellow));

  pageRows_ = rows;
  scrollToCursor(model);
  return vbox({drawTitle(model, width), drawTable(model, firstRow_, rows, width),
               (model.rows().empty() ? drawWhyEmpty(model) : emptyElement()) | flex, vbox(std::move(below)),
               drawLastLine(model, panels, width)});
}

void View::scrollToCursor(const Model& model) {
  const auto page = static_cast<size_t>(pageRows_);
  const auto firstToShow = [page](size_t end) { return std::max(end, page) - page; };
  firstRow_ = std::clamp(firstRow_, firstToShow(model.cursor() + 1), model.cursor());
  firstRow_ = std::min(firstRow_, firstToShow(model.rows().size()));
}

}  // namespace bulkhead::top

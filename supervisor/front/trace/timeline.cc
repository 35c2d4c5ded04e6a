#include "supervisor/front/trace/timeline.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

// The format is that of Chromium's "Trace Event Format". A tab is a process there, and a context a thread.
namespace bulkhead {
namespace {

std::string toJson(std::string_view text) {
  const auto isPlain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  // The library takes ten times as long, and a trace has millions of plain names.
  if (std::ranges::all_of(text, isPlain)) return fmt::format(FMT_COMPILE("\"{}\""), text);
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string microseconds(int64_t nanoseconds) {
  return fmt::format(FMT_COMPILE("{}.{:03}"), nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

Timeline::Timeline(Trace& trace, Identity identity, int64_t now)
    : trace_(trace), identity_(std::move(identity)), latest_(now) {
  const auto describe = [this](const char* what, std::string_view field, const std::string& value) {
    open('M', what, here(trace_.origin));
    events_ += fmt::format(R"(,"args":{{"{}":{}}}}})", field, value);
  };
  if (identity_.context == identity_.tab) describe("process_name", "name", toJson(identity_.name));
  describe("thread_name", "name", toJson(identity_.name));
  describe("thread_sort_index", "sort_index", std::to_string(identity_.context));
}

bool Timeline::add(Bytes record, int64_t now) {
  ipc::TraceRecord header{};
  if (record.size() < sizeof header) return false;
  std::memcpy(&header, record.data(), sizeof header);
  if (task_.has_value() == (header.kind == ipc::TraceRecord::kBegin)) return false;
  const auto advance = [&] { return latest_ = std::max(latest_ + 1, std::min(header.stamp.time, now)); };

  if (!task_) {
    if (header.phase >= ipc::kPhaseNames.size()) return false;
    task_ = {.start = advance(), .phase = static_cast<ipc::Phase>(header.phase)};
    if (task_->phase == ipc::Phase::kScript) task_->place = fmt::format("\n{}:1", identity_.file);
  } else if (header.kind == ipc::TraceRecord::kPlace) {
    task_->place = asText(record.subspan(sizeof header));
  } else if (header.kind == ipc::TraceRecord::kCause) {
    task_->cause = header.stamp;
    if (task_->phase == ipc::Phase::kImmediate) task_->phase = ipc::Phase::kMessage;
  } else {
    advance();
    if (!muted_) addSlice(*task_, true);
    task_.reset();
  }
  return header.kind <= ipc::TraceRecord::kEnd;
}

void Timeline::mute() {
  if (std::exchange(muted_, true)) return;
  open('i', "the trace has no room for more of these tasks", here(latest_));
  events_ += R"(,"cat":"trace","s":"t"})";
}

void Timeline::end(const Outcome& outcome, int64_t stoppedAt) {
  latest_ = std::max(latest_ + 1, stoppedAt);
  // A script that exits does so inside a task, which is then as finished as it means to be.
  const bool wasStopped = outcome.reason > Reason::kError;
  if (task_) addSlice(*task_, !wasStopped);
  const std::string_view reason = nameOf(outcome.reason);
  open('i', wasStopped ? fmt::format("stopped ({})", reason) : std::string(reason), here(latest_));
  events_ += fmt::format(R"(,"cat":"stop","s":"t","args":{{"reason":"{}","error":{},"stack":{}}}}})", reason,
                         toJson(outcome.error), toJson(outcome.stack));
}

void Timeline::open(char type, std::string_view name, const ipc::Stamp& at) {
  fmt::format_to(std::back_inserter(events_),
                 FMT_COMPILE(",\n{{\"ph\":\"{}\",\"name\":{},\"pid\":{},\"tid\":{},\"ts\":{}"), type, toJson(name),
                 at.tab, at.context, microseconds(at.time - trace_.origin));
}

void Timeline::addSlice(const Task& task, bool finished) {
  const std::string_view phase = ipc::kPhaseNames.at(std::to_underlying(task.phase));
  const std::string_view both = task.place;
  const std::string_view place = both.substr(both.find('\n') + 1);
  const std::string_view function = both.substr(0, both.find('\n'));
  const std::string_view brief = place.substr(place.rfind('/') + 1);
  open('X', brief.empty() ? std::string(phase) : fmt::format(FMT_COMPILE("{} {}"), phase, brief), here(task.start));
  fmt::format_to(std::back_inserter(events_),
                 FMT_COMPILE(R"(,"dur":{},"cat":"{}","args":{{"place":{},"function":{}{}}}}})"),
                 microseconds(latest_ - task.start), phase, toJson(place), toJson(function),
                 finished ? "" : R"(,"unfinished":true)");
  if (task.cause) addArrow(*task.cause, task.start);
}

/** Both ends are written on arrival, so each hearer of a broadcast gets an arrow of its own. */
void Timeline::addArrow(const ipc::Stamp& from, int64_t to) {
  const bool isKin = from.tab == identity_.tab || (trace_.sameOrigin && from.tab > 0);
  if (!isKin || from.context < from.tab || from.context > INT32_MAX || from.time < trace_.origin) return;
  // A worker's first task waits for the message that holds its script, so the arrow may end inside it.
  if (from.time > latest_) return;
  const uint64_t id = ++trace_.lastArrow;
  open('s', "postMessage", from);
  fmt::format_to(std::back_inserter(events_), FMT_COMPILE(R"(,"cat":"message","id":{}}})"), id);
  open('f', "postMessage", here(std::max(from.time, to)));
  fmt::format_to(std::back_inserter(events_), FMT_COMPILE(R"(,"cat":"message","id":{},"bp":"e"}})"), id);
}

}  // namespace bulkhead

#include "supervisor/front/trace/events.h"

#include <fmt/compile.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace bulkhead {
namespace {

/** A context gets this much however late it comes. */
constexpr size_t kLeastStepBytes = 4 * kKiB;

std::string microseconds(int64_t nanoseconds) {
  return fmt::format(FMT_COMPILE("{}.{:03}"), nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

std::string toJson(std::string_view text) {
  const auto isPlain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '<'; };
  // The library takes ten times as long, and a trace has millions of plain names.
  if (std::ranges::all_of(text, isPlain)) return fmt::format(FMT_COMPILE("\"{}\""), text);
  std::string json;
  for (const char c : nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
    json += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  }
  return json;
}

void Events::openAt(char type, std::string_view category, std::string_view name, const ipc::Stamp& at,
                    std::string_view fields) {
  openedAt_ = text_.size();
  text_ += fmt::format(
      FMT_COMPILE(",\n{{\"ph\":\"{}\",\"cat\":\"{}\",\"name\":{},\"pid\":{},\"tid\":{},\"ts\":{}{},\"args\":{{"), type,
      category, name, at.tab, at.context, microseconds(at.time - trace_.origin), fields);
}

void Events::open(char type, std::string_view category, std::string_view name, int64_t time, std::string_view fields) {
  openAt(type, category, name, {.time = time, .tab = tab_, .context = context_}, fields);
}

void Events::openMark(std::string_view category, std::string_view name, int64_t time) {
  open('i', category, name, time, R"(,"s":"t")");
}

void Events::openSlice(std::string_view category, std::string_view name, int64_t start, int64_t end) {
  open('X', category, name, start, R"(,"dur":)" + microseconds(end - start));
}

void Events::add(std::string_view name, std::string_view value) {
  text_.append(text_.ends_with('{') ? "\"" : ",\"").append(name).append("\":").append(value);
}

void Events::addDuration(std::string_view name, int64_t nanoseconds) { add(name, microseconds(nanoseconds)); }

void Events::close() {
  text_ += "}}";
  stepBytes_ += text_.size() - openedAt_;
  trace_.stepBytes += text_.size() - openedAt_;
}

void Events::addArrow(const ipc::Stamp& from, int64_t to) {
  const uint64_t id = ++trace_.lastArrow;
  openAt('s', "message", R"("postMessage")", from, fmt::format(FMT_COMPILE(R"(,"id":{})"), id));
  close();
  open('f', "message", R"("postMessage")", to, fmt::format(FMT_COMPILE(R"(,"id":{},"bp":"e")"), id));
  close();
}

void Events::addSource(std::string_view file, const std::string& text) {
  auto known = trace_.sources.find(text);
  std::string json;
  if (known == trace_.sources.end()) {
    if (trace_.sourceBytes + text.size() > trace_.form.sourceBytes) return;
    json = toJson(text);
    if (trace_.sourceBytes + json.size() > trace_.form.sourceBytes) return;
    trace_.sourceBytes += json.size();
    known = trace_.sources.emplace(text, trace_.sources.size()).first;
  }
  openMetadata("source");
  add("file", toJson(file));
  addNumber("id", known->second);
  if (!json.empty()) add("text", json);
  // It has room of its own.
  openedAt_ += json.size();
  close();
}

bool Events::hasRoomForSteps() const {
  return stepBytes_ < kLeastStepBytes || stepBytes_ + trace_.stepBytes < trace_.form.stepBytes;
}

bool Events::hasRoomForSums() const { return trace_.stepBytes < trace_.form.stepBytes / 2 * 3; }

}  // namespace bulkhead

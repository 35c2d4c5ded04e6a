#pragma once

#include <fmt/format.h>

#include <string>
#include <unordered_map>
#include <utility>

#include "ipc/debugging/trace_record.h"
#include "supervisor/front/trace/trace_form.h"

// The format is Chromium's "Trace Event Format". A tab is a process there, and a context a thread. docs/debugging.md
// lists the events, and page/events.ts reads them.
namespace bulkhead {

/** What all timelines of a trace share. Times are monotonic nanoseconds. */
struct Trace {
  const TraceForm& form;
  int64_t origin = 0;
  /** Whether a message can come from another tab. */
  bool sameOrigin = false;
  uint64_t lastArrow = 0;
  size_t stepBytes = 0;
  size_t sourceBytes = 0;
  /** The number of each source text that has been written. */
  std::unordered_map<std::string, size_t> sources{};
};

/** A JSON string in ASCII. It has no `<`, so it cannot end the page's element. */
std::string toJson(std::string_view text);

/** Writes one context's events, and counts their room. */
class Events {
 public:
  Events(Trace& trace, uint64_t tab, uint64_t context) : trace_(trace), tab_(tab), context_(context) {}

  /** Begins an event, whose `args` are open for more. `name` is JSON, and so are `fields`, each with a comma in front.
   */
  void open(char type, std::string_view category, std::string_view name, int64_t time, std::string_view fields = "");
  /** An event with no duration. */
  void openMark(std::string_view category, std::string_view name, int64_t time);
  void openSlice(std::string_view category, std::string_view name, int64_t start, int64_t end);
  void openMetadata(std::string_view name) { open('M', "__metadata", toJson(name), trace_.origin); }
  /** `value` is JSON. */
  void add(std::string_view name, std::string_view value);
  void addNumber(std::string_view name, uint64_t number) { add(name, fmt::format_int(number).c_str()); }
  /** In microseconds. */
  void addDuration(std::string_view name, int64_t nanoseconds);
  void close();

  /** Both ends are written on arrival, so each hearer of a broadcast gets an arrow of its own. */
  void addArrow(const ipc::Stamp& from, int64_t to);
  /** Says what the context's file holds, if there is room. A text is written once for all contexts. */
  void addSource(std::string_view file, const std::string& text);

  bool hasRoomForSteps() const;
  /** After that there is a little more, for summing up what is left out. */
  bool hasRoomForSums() const;

  /** Those since the last call, each with a comma in front. */
  std::string take() { return std::exchange(text_, {}); }

 private:
  void openAt(char type, std::string_view category, std::string_view name, const ipc::Stamp& at,
              std::string_view fields);

  Trace& trace_;
  uint64_t tab_;
  uint64_t context_;
  std::string text_;
  size_t openedAt_ = 0;
  size_t stepBytes_ = 0;
};

}  // namespace bulkhead

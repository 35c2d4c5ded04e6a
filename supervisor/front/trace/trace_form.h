#pragma once

#include <cstddef>
#include <string_view>

namespace bulkhead {

/** A trace is a list of events in JSON, either bare or inside the page that shows it. The two differ in their room. */
struct TraceForm {
  /** The page, if the name ends in `.html` or `.htm`. */
  static const TraceForm& of(std::string_view path);

  /** What stands before and after the JSON. */
  std::string_view head;
  std::string_view tail;
  /** For the steps of all contexts. One may take as much as is left, so a flood leaves room for the others. */
  size_t stepBytes;
  size_t sourceBytes;
  /** Ticks, microtasks, writes and messages. */
  size_t stepsInTask;
  size_t contexts;
};

}  // namespace bulkhead

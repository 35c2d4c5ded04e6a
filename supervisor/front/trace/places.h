#pragma once

#include <deque>
#include <vector>

#include "supervisor/front/trace/events.h"

namespace bulkhead {

/**
 * The places in one context's scripts that its records refer to, and the source of their files. All of that comes from
 * the context: no file is read for a trace. A file's source is written when an event first names it.
 */
class Places {
 public:
  struct File {
    std::string name;
    std::string source{};
  };

  /** Each text is JSON. */
  struct Place {
    /** "FILE:LINE" */
    std::string whole;
    std::string function;
    /** The same as `whole`, without the folder. */
    std::string brief;
    File* file;
  };

  explicit Places(Events& events) : events_(events) {}

  /** Those that the context numbers. `text` is that of `kPlace`. */
  void define(std::string_view text, uint64_t line);
  bool has(uint32_t id) const { return id <= numbered_.size(); }
  /** Null for zero. */
  const Place* at(uint32_t id) const { return id == 0 ? nullptr : numbered_.at(id - 1); }

  /** Where a script begins. If it has no source by that name, it is the first that the context has compiled. */
  const Place* startOf(std::string_view script);
  /** The top frame of a stop line's stack. Null if it has none. */
  const Place* topOf(std::string_view stack);

  void beginSource(std::string_view name);
  /** False if no file has begun, or it grows too large. */
  bool extendSource(std::string_view text);

  /** To be called before an event that names the place is opened. */
  void show(const Place* place);

  /** About how much memory it has taken. */
  size_t bytes() const { return bytes_; }

 private:
  File& fileNamed(std::string_view name);
  const Place* make(File& file, uint64_t line, std::string_view function);

  Events& events_;
  std::unordered_map<std::string, File> files_;
  std::deque<Place> places_;
  std::vector<const Place*> numbered_;
  File* first_ = nullptr;
  File* latest_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace bulkhead

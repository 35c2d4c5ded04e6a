#include "supervisor/front/trace/places.h"

#include <kj/encoding.h>

#include <charconv>

namespace bulkhead {
namespace {

/** Besides its texts, for a file or a place. */
constexpr size_t kEntryBytes = 160;
/** Each event repeats its place, so long names would let a ring of small records fill the supervisor's memory. */
constexpr size_t kLongestFileJson = 1 * kKiB;
constexpr size_t kLongestFunction = 80;

/** A file has one name, whether it was loaded as a module, by its URL, or not. */
std::string toWholePath(std::string_view name) {
  constexpr std::string_view kScheme = "file://";
  if (!name.starts_with(kScheme)) return std::string(name);
  name = name.substr(0, name.find_first_of("?#")).substr(kScheme.size());
  const auto path = kj::decodeUriComponent({std::to_address(name.begin()), name.size()});
  return {path.begin(), path.size()};
}

/** Of a long one, the end says most. */
std::string toPath(std::string_view name) {
  std::string path = toWholePath(name);
  while (toJson(path).size() > kLongestFileJson) path.erase(0, path.size() / 4);
  return path;
}

}  // namespace

Places::File& Places::fileNamed(std::string_view name) {
  const std::string path = toPath(name);
  const auto [entry, isNew] = files_.try_emplace(path, path);
  if (isNew) bytes_ += kEntryBytes + (2 * path.size());
  return entry->second;
}

const Places::Place* Places::make(File& file, uint64_t line, std::string_view function) {
  const std::string whole = fmt::format("{}:{}", file.name, line);
  const Place& place = places_.emplace_back(toJson(whole), toJson(function.substr(0, kLongestFunction)),
                                            toJson(whole.substr(whole.rfind('/') + 1)), &file);
  bytes_ += kEntryBytes + place.whole.size() + place.function.size() + place.brief.size();
  return &place;
}

void Places::define(std::string_view text, uint64_t line) {
  const size_t split = text.find('\n');
  numbered_.push_back(make(fileNamed(text.substr(split + 1)), line, text.substr(0, split)));
}

const Places::Place* Places::startOf(std::string_view script) {
  const bool isKnown = files_.contains(toPath(script));
  return make(isKnown || first_ == nullptr ? fileNamed(script) : *first_, 1, "");
}

const Places::Place* Places::topOf(std::string_view stack) {
  // "    at FILE:LINE:COLUMN" or "    at FUNCTION (FILE:LINE:COLUMN)"
  constexpr std::string_view kAt = "    at ";
  if (!stack.starts_with(kAt)) return nullptr;
  std::string_view frame = stack.substr(0, stack.find('\n')).substr(kAt.size());
  std::string_view function;
  if (const size_t bracket = frame.find(" ("); frame.ends_with(')') && bracket != std::string_view::npos) {
    function = frame.substr(0, bracket);
    frame.remove_prefix(bracket + 2);
  }
  frame = frame.substr(0, frame.rfind(':'));
  const size_t colon = frame.rfind(':');
  const auto file = files_.find(toPath(frame.substr(0, colon)));
  if (colon == std::string_view::npos || file == files_.end()) return nullptr;
  uint64_t line = 0;
  std::from_chars(std::to_address(frame.begin()) + colon + 1, std::to_address(frame.end()), line);
  return make(file->second, line, function);
}

void Places::beginSource(std::string_view name) {
  latest_ = &fileNamed(name);
  if (first_ == nullptr) first_ = latest_;
  bytes_ -= std::exchange(latest_->source, {}).size();
}

bool Places::extendSource(std::string_view text) {
  if (latest_ == nullptr || latest_->source.size() + text.size() > ipc::kMaxTracedSource) return false;
  latest_->source += text;
  bytes_ += text.size();
  return true;
}

void Places::show(const Place* place) {
  if (place == nullptr || place->file->source.empty()) return;
  const std::string source = std::exchange(place->file->source, {});
  bytes_ -= source.size();
  if (events_.hasRoomForSums()) events_.addSource(place->file->name, source);
}

}  // namespace bulkhead

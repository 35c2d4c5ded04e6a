#include "supervisor/services/rpc/file_table.h"

namespace bulkhead {
namespace {

/** Ids are the script's file descriptors, so they leave out the standard ones. */
constexpr uint32_t kFirstId = 3;
constexpr uint32_t kLastId = INT32_MAX;

}  // namespace

FileTable::File FileTable::find(uint32_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : found->second.file;
}

size_t FileTable::size() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

size_t FileTable::sparePlaces() const {
  const std::scoped_lock lock(mutex_);
  return spare_.size();
}

uint32_t FileTable::keep(File file, Place place) {
  const std::scoped_lock lock(mutex_);
  return add({.file = std::move(file), .place = std::move(place)});
}

FileTable::Place FileTable::remove(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.extract(id);
  return entry ? std::move(entry.mapped().place) : Place{};
}

void FileTable::addSparePlace(Place place) {
  const std::scoped_lock lock(mutex_);
  spare_.push_back(std::move(place));
}

void FileTable::limitSparePlaces(size_t most) {
  const std::scoped_lock lock(mutex_);
  mostSpare_ = most;
  if (spare_.size() > most) spare_.resize(most);
}

std::vector<FileTable::File> FileTable::removeAll() {
  const std::scoped_lock lock(mutex_);
  std::vector<File> files;
  files.reserve(entries_.size());
  for (auto& [id, entry] : entries_) files.push_back(std::move(entry.file));
  entries_.clear();
  spare_.clear();
  return files;
}

uint32_t FileTable::keepInSparePlace(const File& file) {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) return 0;
  const uint32_t id = add({.file = file, .place = std::move(spare_.back())});
  spare_.pop_back();
  return id;
}

bool FileTable::removeAndSparePlace(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  if (spare_.size() >= mostSpare_) return false;
  if (const auto entry = entries_.extract(id)) spare_.push_back(std::move(entry.mapped().place));
  return true;
}

uint32_t FileTable::add(Entry entry) {
  do {
    lastId_ = lastId_ < kFirstId || lastId_ == kLastId ? kFirstId : lastId_ + 1;
  } while (entries_.contains(lastId_));
  entries_.emplace(lastId_, std::move(entry));
  return lastId_;
}

}  // namespace bulkhead

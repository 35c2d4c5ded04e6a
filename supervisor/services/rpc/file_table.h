#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "supervisor/services/files/operation.h"
#include "supervisor/services/ports/region.h"

namespace bulkhead {

/**
 * One context's open files, by their ids. The loop shares it with the thread that serves the context's slot. Only the
 * loop may make or destroy a place, so the table holds a few spare ones for that thread.
 */
class FileTable {
 public:
  using File = std::shared_ptr<const files::OpenFile>;

  /** One of the tab's open files, and one of the supervisor's descriptors. */
  struct Place {
    std::shared_ptr<void> inTab;
    DescriptorQuota::Share share;
    Charge charge;
  };

  /** Null if there is none. */
  File find(uint32_t id) const;
  size_t size() const;
  size_t sparePlaces() const;

  // For the loop.

  uint32_t keep(File file, Place place);
  Place remove(uint32_t id);
  void addSparePlace(Place place);
  void limitSparePlaces(size_t most);
  /** Gives up all places. */
  std::vector<File> removeAll();

  // For the thread.

  /** Zero if there is no spare place. */
  uint32_t keepInSparePlace(const File& file);
  /** False, with nothing done, if the spare places are at their limit. */
  bool removeAndSparePlace(uint32_t id);

 private:
  struct Entry {
    File file;
    Place place;
  };

  uint32_t add(Entry entry);

  mutable std::mutex mutex_;
  std::unordered_map<uint32_t, Entry> entries_;
  std::vector<Place> spare_;
  size_t mostSpare_ = 0;
  uint32_t lastId_ = 0;
};

}  // namespace bulkhead

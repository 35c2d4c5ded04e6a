#include "js-api/clone/shapes.h"

namespace bulkhead::js::clone {
namespace {

/** A context that gets only a few objects is better off without the pages that keeping a shape would touch. */
constexpr size_t kSearchesBeforeKeeping = 64;
constexpr size_t kLongestKeys = 4 * kKiB;
constexpr size_t kBytesOfEntry = 100;
constexpr size_t kMostBytes = 512 * kKiB;

}  // namespace

uint32_t Shapes::find(Bytes keys) {
  const auto*& recent = recent_.at(keys.size() % recent_.size());
  if (recent != nullptr && recent->first == asText(keys)) return recent->second;
  if (++searches_ <= kSearchesBeforeKeeping || keys.size() > kLongestKeys) return kNotKept;
  auto entry = numbers_.find(asText(keys));
  if (entry == numbers_.end()) {
    // The keys may lie in shared memory, and be those of a known shape by now.
    entry = numbers_.try_emplace(std::string(asText(keys)), hiddenClasses_.size()).first;
    hiddenClasses_.push(kNotYetKnown);
    bytes_ += kBytesOfEntry + keys.size();
  }
  recent = &*entry;
  return entry->second;
}

void Shapes::trim() {
  if (bytes_ <= kMostBytes) return;
  numbers_ = decltype(numbers_)();
  recent_ = {};
  hiddenClasses_.clear();
  bytes_ = 0;
}

}  // namespace bulkhead::js::clone

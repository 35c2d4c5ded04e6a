#include "supervisor/services/imports/code_cache.h"

#include <utility>

namespace bulkhead {
namespace {

constexpr size_t kMaxEntries = 64;

}  // namespace

CodeCache::Found CodeCache::find(const std::string& key) {
  const auto found = entries_.find(key);
  if (found != entries_.end()) {
    return {.code = found->second.code, .wanted = !std::exchange(found->second.promised, true)};
  }
  if (entries_.size() < kMaxEntries) entries_.emplace(key, Entry{});
  return {.code = nullptr, .wanted = false};
}

void CodeCache::keep(const std::string& key, const std::shared_ptr<Region>& code) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  std::shared_ptr<Region>& kept = found->second.code;
  const int64_t growth = static_cast<int64_t>(code->size()) - static_cast<int64_t>(kept ? kept->size() : 0);
  if (growth <= 0 || growth > maxBytes_ - bytes_) return;
  if (kept) kept->removeHolder(account_);
  kept = code;
  bytes_ += growth;
  code->addHolder(account_);
  code->billTo(account_);
}

void CodeCache::clear() {
  for (const auto& [key, entry] : std::exchange(entries_, {})) {
    if (entry.code) entry.code->removeHolder(account_);
  }
  bytes_ = 0;
}

}  // namespace bulkhead

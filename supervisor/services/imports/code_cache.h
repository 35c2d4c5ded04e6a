#pragma once

#include <string>
#include <unordered_map>

#include "supervisor/services/ports/region.h"

namespace bulkhead {

/**
 * Compiled code of large scripts, which the contexts of one tab leave for each other under a hash of
 * the source. V8 trusts such code, so only contexts that have all of the tab's permissions take part.
 */
class CodeCache {
 public:
  struct Found {
    std::shared_ptr<Region> code;
    /** The caller should leave its code. The first to ask is spared that, since most scripts are loaded once. */
    bool wanted;
  };

  /** Holds at most `maxBytes`, on an account below `payer`. */
  CodeCache(const std::shared_ptr<Account>& payer, int64_t maxBytes)
      : account_(std::make_shared<Account>(payer)), maxBytes_(maxBytes) {}
  ~CodeCache() { clear(); }
  KJ_DISALLOW_COPY_AND_MOVE(CodeCache);

  Found find(const std::string& key);
  /** It takes the place of code that has less. */
  void keep(const std::string& key, const std::shared_ptr<Region>& code);
  void clear();

 private:
  struct Entry {
    std::shared_ptr<Region> code;
    bool promised = false;
  };

  std::shared_ptr<Account> account_;
  int64_t maxBytes_;
  int64_t bytes_ = 0;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace bulkhead

#pragma once

#include <memory>
#include <unordered_map>

#include "js-api/binding.h"

namespace bulkhead::js {

/** Native objects that TypeScript knows by number. No number is used twice, so a stale one finds nothing. */
template <typename T>
class Table {
 public:
  double add(std::unique_ptr<T> object) {
    objects_.emplace(++lastId_, std::move(object));
    return static_cast<double>(lastId_);
  }

  T* find(Value id) const {
    const auto found = objects_.find(static_cast<uint64_t>(toNumber(id)));
    return found == objects_.end() ? nullptr : found->second.get();
  }

  std::unique_ptr<T> take(Value id) {
    auto node = objects_.extract(static_cast<uint64_t>(toNumber(id)));
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  uint64_t lastId_ = 0;
  std::unordered_map<uint64_t, std::unique_ptr<T>> objects_;
};

}  // namespace bulkhead::js

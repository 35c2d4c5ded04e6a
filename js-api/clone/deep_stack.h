#pragma once

#include "ipc/context/stack.h"
#include "js-api/realm.h"

namespace bulkhead::js::clone {

/** Lets V8 use the stack that is kept for reading clones, while this lasts. One inside another changes nothing. */
class DeepStack {
 public:
  DeepStack(Realm& realm, bool isNeeded) : realm_(realm), isOutermost_(isNeeded && !std::exchange(isInUse, true)) {
    if (!isOutermost_) return;
    // Under a low `ulimit -Hs` the script may have it all, but for the native code's part.
    const auto [usual, deep] = realm_.stackLimits;
    realm_.isolate()->SetStackLimit(std::min(deep, usual - (ipc::kNativeStack / 2)));
  }
  DeepStack(const DeepStack&) = delete;
  DeepStack& operator=(const DeepStack&) = delete;

  ~DeepStack() {
    if (!isOutermost_) return;
    realm_.isolate()->SetStackLimit(realm_.stackLimits.usual);
    isInUse = false;
  }

 private:
  static inline bool isInUse = false;

  Realm& realm_;
  const bool isOutermost_;
};

inline bool isNearStackLimit(const Realm& realm) {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < realm.stackLimits.usual + ipc::kNativeStack;
}

}  // namespace bulkhead::js::clone

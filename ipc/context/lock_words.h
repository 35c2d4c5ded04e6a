#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace bulkhead::ipc {

/**
 * Lets a context release an exclusive lock and take it again with no call, for as long as nobody else asks for it.
 * The supervisor can take back a lock that is not in use at any moment, also from a context that spins.
 * A context that lies here only loses a lock, or keeps one as it could by never releasing it.
 */
class LockWord {
 public:
  /** For the context, before it sends its request. */
  void begin() { bits_ = kInUse | kMayKeep; }
  /** For the context. False if the lock is wanted, and the supervisor has to be told. */
  bool keep() { return (bits_.fetch_and(kMayKeep) & kMayKeep) != 0; }
  /** For the context. False if the lock is in use or has been recalled. */
  bool reuse() {
    uint8_t kept = kMayKeep;
    return bits_.compare_exchange_strong(kept, kInUse | kMayKeep);
  }

  /** For whoever wants the lock. True if it is free. Otherwise its holder will tell when it is. */
  bool recall() { return (bits_.fetch_and(kInUse) & kInUse) == 0; }
  bool isInUse() const { return (bits_ & kInUse) != 0; }

 private:
  static constexpr uint8_t kInUse = 1;
  static constexpr uint8_t kMayKeep = 2;

  std::atomic<uint8_t> bits_;
};

using LockWords = std::array<LockWord, 8>;

}  // namespace bulkhead::ipc

#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "ipc/embedding/frame.h"

namespace bulkhead::js {

/**
 * Counts the host calls in flight, whose arguments the host holds, as the host does in host_calls.cc. They take room
 * until they are answered, also if their call is over or the script has abandoned them. Each counts in a **share**:
 * that of its call in a live sandbox, and otherwise that of all that were sent during one call.
 */
class HostCallRoom {
 public:
  /** As `Room` in frames.ts. */
  enum class Verdict : uint8_t { kFree, kShareIsFull, kFull };

  /** Zero for no limit. */
  explicit HostCallRoom(uint32_t hostCalls = 0) : most_(hostCalls == 0 ? UINT32_MAX : hostCalls) {}

  Verdict verdict(uint32_t share, size_t maxValueBytes) {
    countLatest();
    if (sent_.empty()) return Verdict::kFree;
    if (all_.count >= (1 + ipc::kMostLateCalls) * most_ || all_.bytes >= 2 * maxValueBytes) return Verdict::kFull;
    const auto own = shares_.find(share);
    const bool isFull = own != shares_.end() && (own->second.count >= most_ || own->second.bytes >= maxValueBytes);
    return isFull ? Verdict::kShareIsFull : Verdict::kFree;
  }

  void add(uint32_t id, uint32_t share, size_t bytes) {
    countLatest();
    latest_ = {id, {.share = share, .bytes = bytes}};
  }

  void remove(uint32_t id) {
    if (latest_ && latest_->first == id) return latest_.reset();
    const auto sent = sent_.extract(id);
    if (!sent) return;
    const auto [share, bytes] = sent.mapped();
    const auto own = shares_.find(share);
    for (Sum* sum : {&all_, &own->second}) *sum = {.count = sum->count - 1, .bytes = sum->bytes - bytes};
    if (own->second.count == 0) shares_.erase(own);
  }

 private:
  struct Sent {
    uint32_t share;
    size_t bytes;
  };
  struct Sum {
    size_t count = 0;
    size_t bytes = 0;
  };

  void countLatest() {
    if (!latest_) return;
    const auto [id, sent] = *std::exchange(latest_, std::nullopt);
    sent_[id] = sent;
    for (Sum* sum : {&all_, &shares_[sent.share]}) *sum = {.count = sum->count + 1, .bytes = sum->bytes + sent.bytes};
  }

  size_t most_;
  /** Most are answered before the next is made, and then take no entry in the tables. */
  std::optional<std::pair<uint32_t, Sent>> latest_;
  std::unordered_map<uint32_t, Sent> sent_;
  std::unordered_map<uint32_t, Sum> shares_;
  Sum all_;
};

}  // namespace bulkhead::js

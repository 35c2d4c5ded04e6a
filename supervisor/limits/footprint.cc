#include "supervisor/limits/footprint.h"

#include <algorithm>

#include "ipc/context/protocol.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** Walking a larger process takes milliseconds, to correct its figure by a few percent. */
constexpr int64_t kLargestToWalk = 24 * kMiB;

}  // namespace

int64_t Footprint::readClaim() const {
  return std::clamp<int64_t>(process_.vitals().allocatedBytes, 0, 1024 * ipc::kMaxMemoryBytes);
}

void Footprint::update() { charge_.resize(readClaim() + unclaimedBytes_); }

std::optional<ProcessStatus> Footprint::sample() {
  // Read on both sides of the measurement: pages that come or go meanwhile must not count as unclaimed.
  const int64_t claimedBefore = readClaim();
  const auto status = readStatus(process_.pid());
  if (!status) return std::nullopt;
  if (std::exchange(wantsWalk_, false) && status->anonymousBytes < kLargestToWalk + (2 * templateBytes_)) {
    // A template pays for its own pages. Those of the zygote are shared out among its forks.
    inheritedBytes_ = readInheritedBytes(process_.pid(), templateBytes_ > 0 ? Sharing::kFree : Sharing::kProportional)
                          .value_or(inheritedBytes_);
  }
  claimedBytes_ = std::max(claimedBefore, readClaim());
  const int64_t measured = status->anonymousBytes - inheritedBytes_ + status->pageTableBytes;
  unclaimedBytes_ = std::max(kBaseBytes, measured - claimedBytes_);
  acknowledgedBytes_ = std::min(acknowledgedBytes_, claimedBytes_ + unclaimedBytes_);
  charge_.resize(claimedBytes_ + unclaimedBytes_);
  return status;
}

int64_t Footprint::burstBytes() const {
  // Buffers that were freed are no longer claimed, though malloc may have kept their pages.
  return claimedBytes_ + unclaimedBytes_ - std::max(acknowledgedBytes_, claimedBytes_ + kBaseBytes);
}

void Footprint::measure() {
  cpuAtMeasure_ = process_.cpuTime();
  wantsWalk_ = true;
  sample();
}

bool Footprint::isStale() const { return process_.cpuTime() > cpuAtMeasure_ + (cpuAtMeasure_ / 8) + 100us; }

}  // namespace bulkhead

#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "bulkhead/types.h"

namespace bulkhead::core {

/** A number of things that exist. */
class Gauge {
 public:
  struct Leave {
    void operator()(Gauge* gauge) const { gauge->count_--; }
  };
  /** Counts for as long as it lives. */
  using Entry = std::unique_ptr<Gauge, Leave>;

  Entry enter() {
    count_++;
    return Entry(this);
  }
  size_t count() const { return count_; }

 private:
  std::atomic<size_t> count_ = 0;
};

/** What goes on in one runtime. Any thread may count. */
struct Tally {
  /** The `done`s that `poll` has yet to call. */
  Gauge pending;
  Gauge sandboxes;
  Gauge queued;
  Gauge openCalls;
  /** What else draining waits for: programs, and streams that are being read. */
  Gauge otherWork;
  std::atomic<uint64_t> calls = 0;
  /** By `Reason`. */
  std::array<std::atomic<uint64_t>, std::to_underlying(Reason::kOverloaded) + 1> stops{};
  std::atomic<bool> hasSeenCell = false;
  std::atomic<bool> isDraining = false;

  void countStop(Reason reason) { stops.at(std::to_underlying(reason))++; }
};

}  // namespace bulkhead::core

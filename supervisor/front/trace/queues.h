#pragma once

#include <array>
#include <map>
#include <optional>

#include "supervisor/front/trace/places.h"

namespace bulkhead {

/** A callback's stay in a queue. */
struct Wait {
  /** How it came to be queued. */
  enum class Cause : uint8_t {
    /** `origin` has just asked for it. */
    kCall,
    /** The runtime has, in a chain of steps that `origin` began. */
    kRuntime,
    /** The promise is settled to which `origin` attached it. */
    kPromise,
    /** It has run before, and repeats. */
    kRepeat,
  };

  ipc::Phase phase = ipc::Phase::kIo;
  Cause cause = Cause::kCall;
  bool repeats = false;
  uint32_t delayMs = 0;
  int64_t since = 0;
  const Places::Place* origin = nullptr;
  const Places::Place* callback = nullptr;
  /** For a message, the context that has posted it. */
  uint64_t sender = 0;

  /** As arguments of the open event, which is at `time`. */
  void describe(Events& events, int64_t time) const;
};

/** What waits in one context. Messages are not here: they are known only once they arrive. */
class Queues {
 public:
  using Lengths = std::array<uint32_t, ipc::kPhaseNames.size()>;

  /** It takes the place of one with that number, since numbers wrap around. */
  void add(uint32_t id, const Wait& wait);
  /** For one that runs at `time`. If it repeats, it waits anew from then. */
  std::optional<Wait> run(uint32_t id, int64_t time);
  std::optional<Wait> remove(uint32_t id);

  const std::map<uint32_t, Wait>& all() const { return waits_; }
  const Lengths& lengths() const { return lengths_; }
  static void describe(const Lengths& lengths, Events& events);

  /** About how much memory it takes. */
  size_t bytes() const { return waits_.size() * (sizeof(Wait) + 56); }

 private:
  std::map<uint32_t, Wait> waits_;
  Lengths lengths_{};
};

}  // namespace bulkhead

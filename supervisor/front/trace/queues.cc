#include "supervisor/front/trace/queues.h"

#include <fmt/compile.h>

namespace bulkhead {

void Wait::describe(Events& events, int64_t time) const {
  constexpr auto kCauses = std::to_array<std::string_view>({"", R"("runtime")", R"("promise")", R"("repeat")"});
  events.addDuration("waitedUs", time - since);
  if (origin != nullptr) events.add("queuedBy", origin->whole);
  if (cause != Cause::kCall) events.add("cause", kCauses.at(std::to_underlying(cause)));
  if (phase == ipc::Phase::kTimer) events.addNumber("delayMs", delayMs);
  if (repeats) events.add("repeats", "true");
  if (sender != 0) events.addNumber("sender", sender);
}

void Queues::add(uint32_t id, const Wait& wait) {
  remove(id);
  waits_.emplace(id, wait);
  lengths_.at(std::to_underlying(wait.phase))++;
}

std::optional<Wait> Queues::run(uint32_t id, int64_t time) {
  const auto found = waits_.find(id);
  if (found == waits_.end() || !found->second.repeats) return remove(id);
  const Wait wait = found->second;
  found->second.since = time;
  found->second.cause = Wait::Cause::kRepeat;
  return wait;
}

std::optional<Wait> Queues::remove(uint32_t id) {
  const auto entry = waits_.extract(id);
  if (!entry) return std::nullopt;
  lengths_.at(std::to_underlying(entry.mapped().phase))--;
  return entry.mapped();
}

void Queues::describe(const Lengths& lengths, Events& events) {
  std::string json;
  for (size_t i = 0; i < lengths.size(); i++) {
    if (lengths[i] > 0)
      json += fmt::format(FMT_COMPILE(R"({}"{}":{})"), json.empty() ? '{' : ',', ipc::kPhaseNames[i], lengths[i]);
  }
  if (!json.empty()) events.add("waiting", json + '}');
}

}  // namespace bulkhead

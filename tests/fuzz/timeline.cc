// Whatever a context writes into its trace ring, and whatever it is called, the trace is JSON that a page can hold.
#include "supervisor/front/trace/timeline.h"

#include <nlohmann/json.hpp>

#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {

void fuzz(Input& input) {
  const TraceForm form{.head = "", .tail = "", .stepBytes = 5000, .sourceBytes = 50, .stepsInTask = 3, .contexts = 1};
  Trace trace{.form = form, .origin = 1000, .sameOrigin = input.ConsumeBool()};
  int64_t now = 2000;
  Timeline timeline(trace, {.tab = 1, .context = 2, .name = input.ConsumeRandomLengthString(8), .file = "a.js"}, now);
  while (input.remaining_bytes() > 0) {
    const ipc::TraceRecord header{.kind = input.ConsumeIntegralInRange<uint8_t>(0, ipc::TraceRecord::kOutput + 1),
                                  .phase = input.ConsumeIntegralInRange<uint8_t>(0, ipc::kPhaseNames.size()),
                                  .flags = input.ConsumeIntegral<uint8_t>(),
                                  .wait = input.ConsumeIntegralInRange(0U, 3U),
                                  .callback = input.ConsumeIntegralInRange(0U, 1U),
                                  .caller = input.ConsumeIntegralInRange(0U, 1U),
                                  .number = input.ConsumeIntegral<uint64_t>(),
                                  .stamp = {.time = input.ConsumeBool() ? now : input.ConsumeIntegral<int64_t>(),
                                            .tab = input.ConsumeIntegralInRange(0U, 2U),
                                            .context = input.ConsumeIntegral<uint64_t>() >> (now % 64)}};
    const std::string record = std::string(asText(bytesOf(header))) + input.ConsumeRandomLengthString(16);
    now += input.ConsumeIntegral<uint8_t>();
    // Those that follow a refused one would not be read, but they show that it has left nothing broken.
    timeline.add(asBytes(record), now);
    if (input.ConsumeBool()) timeline.noteRunning(now += 100'000'000);
  }
  timeline.end({.reason = input.ConsumeBool() ? Reason::kCpu : Reason::kError,
                .error = input.ConsumeRandomLengthString(2),
                .stack = input.ConsumeRemainingBytesAsString()},
               now);
  const std::string events = timeline.takeEvents();
  expect(nlohmann::json::accept("[0" + events + "]"), "the events are not JSON");
  expect(!events.contains('<'), "the events could end the page's element");
}

}  // namespace bulkhead::testing

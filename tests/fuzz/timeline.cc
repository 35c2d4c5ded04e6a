// Whatever a context writes into its trace ring, and whatever it is called, the trace is JSON.
#include "supervisor/front/trace/timeline.h"

#include <nlohmann/json.hpp>

#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {

void fuzz(Input& input) {
  Timeline::Trace trace{.origin = 1000, .sameOrigin = input.ConsumeBool()};
  int64_t now = 2000;
  Timeline timeline(trace, {.tab = 1, .context = 2, .name = input.ConsumeRandomLengthString(8), .file = "a.js"}, now);
  while (input.remaining_bytes() > 0) {
    const ipc::TraceRecord header{.kind = input.ConsumeIntegralInRange(0U, 4U),
                                  .phase = input.ConsumeIntegralInRange(0U, 9U),
                                  .stamp = {.time = input.ConsumeBool() ? now : input.ConsumeIntegral<int64_t>(),
                                            .tab = input.ConsumeIntegralInRange(0U, 2U),
                                            .context = input.ConsumeIntegral<uint64_t>() >> (now % 64)}};
    const std::string record = std::string(asText(bytesOf(header))) + input.ConsumeRandomLengthString(16);
    now += input.ConsumeIntegral<uint8_t>();
    if (!timeline.add(asBytes(record), now)) break;
  }
  timeline.end({.reason = Reason::kCpu, .stack = input.ConsumeRemainingBytesAsString()}, now);
  expect(nlohmann::json::accept("[0" + timeline.takeEvents() + "]"), "the events are not JSON");
}

}  // namespace bulkhead::testing

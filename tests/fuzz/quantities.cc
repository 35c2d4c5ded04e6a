// Durations and sizes, as the command line takes them.
#include <stdexcept>

#include "supervisor/base/limits.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {

void fuzz(Input& input) {
  // Several of them must add up without overflow.
  constexpr int64_t kLargest = INT64_MAX / 8;
  const bool isSize = input.ConsumeBool();
  const std::string text = input.ConsumeRemainingBytesAsString();
  try {
    if (isSize) {
      const int64_t bytes = parseSize(text);
      expect(bytes >= 0 && bytes <= kLargest && !formatSize(bytes).empty(), "a size is out of range");
    } else {
      const Duration time = parseDuration(text);
      expect(time.count() > 0 && time.count() <= kLargest && !formatDuration(time).empty(), "a time is out of range");
    }
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): the proper refusal.
  }
}

}  // namespace bulkhead::testing

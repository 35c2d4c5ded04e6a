#include "js-api/libnode/v8_internals.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <v8-container.h>
#include <v8-initialization.h>
#include <v8-json.h>
#include <v8-primitive.h>
#include <v8-statistics.h>

#include <algorithm>

/**
 * Takes the place of the C library's function for the whole process. V8 maps a few tables past our
 * allocator, and marks them so that a fork would lack them.
 */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int madvise(void* address, size_t length, int advice) noexcept {
  return advice == MADV_DONTFORK ? 0 : static_cast<int>(syscall(SYS_madvise, address, length, advice));
}

namespace bulkhead::libnode {

void allowYoungGrowth(bool isAllowed) {
  v8::V8::SetFlagsFromString(isAllowed ? "--semi-space-growth-factor=2" : "--semi-space-growth-factor=1");
}

void delayWarmingUp(bool isDelayed) {
  v8::V8::SetFlagsFromString(isDelayed ? "--invocation-count-for-feedback-allocation=64"
                                       : "--invocation-count-for-feedback-allocation=8");
}

size_t bytesOfLargeObjects(v8::Isolate* isolate) {
  size_t bytes = 0;
  for (size_t i = 0; i < isolate->NumberOfHeapSpaces(); i++) {
    v8::HeapSpaceStatistics space;
    isolate->GetHeapSpaceStatistics(&space, i);
    const std::string_view name = space.space_name();
    if (name == "large_object_space" || name == "new_large_object_space") bytes += space.space_used_size();
  }
  return bytes;
}

/** V8 has no way to ask, but such an array shares its shape with one of these three. */
bool isDense(v8::Local<v8::Context> context, v8::Local<v8::Array> array) {
  const auto shapeOf = [](v8::Local<v8::Value> object) {
    return v8::internal::Internals::LoadMap(v8::internal::ValueHelper::ValueAsAddress(*object));
  };
  return std::ranges::any_of(std::array{"[1]", "[0.5]", "[null]"}, [&](const char* json) {
    const auto text = v8::String::NewFromUtf8(v8::Isolate::GetCurrent(), json).ToLocalChecked();
    const auto sample = v8::JSON::Parse(context, text).ToLocalChecked();
    return shapeOf(sample) == shapeOf(array);
  });
}

bool isIntl(v8::Isolate::UseCounterFeature feature) {
  return (feature >= v8::Isolate::kCollator && feature <= v8::Isolate::kDateToLocaleTimeString) ||
         feature == v8::Isolate::kDisplayNames || feature == v8::Isolate::kDurationFormat;
}

}  // namespace bulkhead::libnode

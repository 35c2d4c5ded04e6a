#include "worker/engine/engine.h"

#include <sys/resource.h>
#include <unicode/timezone.h>

#include <ctime>

namespace bulkhead {
namespace {

v8::ResourceConstraints heapSizes() {
  v8::ResourceConstraints sizes;
  // The tab's limit is what bounds the heap. This only has to stay out of its way.
  sizes.set_max_old_generation_size_in_bytes(32768 * kMiB);
  sizes.set_max_young_generation_size_in_bytes(96 * kMiB);
  sizes.set_code_range_size_in_bytes(128 * kMiB);
  return sizes;
}

/** The lowest address that V8 may use, if it gets `wanted` bytes and the native code below it has room too. */
uintptr_t stackLimitFor(size_t wanted) {
  constexpr size_t kNativeBytes = 256 * kKiB;
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  const size_t room = limit.rlim_cur > 2 * kNativeBytes ? limit.rlim_cur - kNativeBytes : limit.rlim_cur / 2;
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - std::min(wanted, room);
}

/** These read files on first use, which a sealed process cannot. */
void loadTimeZone() {
  tzset();
  delete icu::TimeZone::createDefault();
}

}  // namespace

Engine::Engine(Start start) {
  meterIcu(meter);
  watchNativeArrays(meter);
  loadTimeZone();
  v8::V8::EnableWebAssemblyTrapHandler(/*use_v8_signal_handler=*/true);
  v8::Isolate::CreateParams params;
  params.array_buffer_allocator = &buffers_;
  params.constraints = heapSizes();
  realm_ = start(platform, params);
  realm_->stackLimits = {.usual = stackLimitFor(1 * kMiB), .deep = stackLimitFor(4 * kMiB)};
  isolate()->SetStackLimit(realm_->stackLimits.usual);
}

}  // namespace bulkhead

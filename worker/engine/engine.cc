#include "worker/engine/engine.h"

#include <sys/resource.h>
#include <unicode/timezone.h>

#include <ctime>

#include "ipc/context/stack.h"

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

/** As by `ulimit -v`. */
bool isAddressSpaceLimited() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur != RLIM_INFINITY;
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
  // With it each memory takes 8 GB of addresses. Without it, compiled code checks its bounds.
  if (!isAddressSpaceLimited()) v8::V8::EnableWebAssemblyTrapHandler(/*use_v8_signal_handler=*/true);
  v8::Isolate::CreateParams params;
  params.array_buffer_allocator = &buffers_;
  params.constraints = heapSizes();
  realm_ = start(platform, params);
  stack.resize(*realm_, ipc::kUsualStack);
}

}  // namespace bulkhead

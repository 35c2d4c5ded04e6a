#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

void exit(Call call) {
  Realm::of(call).surroundings().exit(call[0].As<v8::Int32>()->Value(), toUtf8(call.GetIsolate(), call[1]));
}

void noteFailureToLoad(Call call) { Realm::of(call).surroundings().vitals().failedToLoad = 1; }

void closeAfterTask(Call call) { Realm::of(call).closing = true; }

void setAwaiting(Call call) { Realm::of(call).surroundings().vitals().awaiting = call[0]->IsTrue() ? 1 : 0; }

void monotonicNanoseconds(Call call) {
  call.GetReturnValue().Set(v8::BigInt::New(call.GetIsolate(), Duration(Clock::now().time_since_epoch()).count()));
}

void heapUsage(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  v8::HeapStatistics heap;
  isolate->GetHeapStatistics(&heap);
  const auto number = [&](size_t bytes) { return v8::Number::New(isolate, static_cast<double>(bytes)); };
  call.GetReturnValue().Set(toJsArray(
      isolate, {number(heap.total_heap_size()), number(heap.used_heap_size()), number(heap.external_memory())}));
}

constexpr auto kNatives = std::to_array<Native>({
    {"exit", exit},
    {"noteFailureToLoad", noteFailureToLoad},
    {"heapUsage", heapUsage},
    {"closeAfterTask", closeAfterTask},
    {"setAwaiting", setAwaiting},
    {"monotonicNanoseconds", monotonicNanoseconds},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js

#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

void exit(Call call) {
  Realm::of(call).host().exit(call[0].As<v8::Int32>()->Value(), toUtf8(call.GetIsolate(), call[1]));
}

void closeAfterTask(Call call) { Realm::of(call).closing = true; }

void setAwaiting(Call call) { Realm::of(call).host().vitals().awaiting = call[0]->IsTrue() ? 1 : 0; }

void monotonicNanoseconds(Call call) {
  call.GetReturnValue().Set(v8::BigInt::New(call.GetIsolate(), Duration(Clock::now().time_since_epoch()).count()));
}

constexpr auto kNatives = std::to_array<Native>({
    {"exit", exit},
    {"closeAfterTask", closeAfterTask},
    {"setAwaiting", setAwaiting},
    {"monotonicNanoseconds", monotonicNanoseconds},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js

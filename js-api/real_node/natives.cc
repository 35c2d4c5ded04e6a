// What the runtime on Node.js needs of V8.
#include "js-api/natives.h"

#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** The `Math` of the context that an object was made in. A `vm` context's own object gets no say. */
void mathOf(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto context = call[0].As<v8::Object>()->GetCreationContextChecked(isolate);
  Value math;
  if (context->Global()->GetRealNamedProperty(context, toJs(isolate, "Math")).ToLocal(&math))
    call.GetReturnValue().Set(math);
}

constexpr auto kNatives = std::to_array<Native>({{"mathOf", mathOf}});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js

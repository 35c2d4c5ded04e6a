// What the runtime on Node.js needs of V8, and of the recorder.
#include "js-api/natives.h"

#include "js-api/realm.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {
namespace {

/** The `Math` of the context that an object was made in. A `vm` context's own object gets no say. */
void mathOf(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto context = call[0].As<v8::Object>()->GetCreationContextChecked(isolate);
  Value math;
  if (context->Global()->GetRealNamedProperty(context, toJs(isolate, "Math")).ToLocal(&math)) call.GetReturnValue().Set(math);
}

void traceTask(Call call) {
  const std::string phase = toUtf8(call.GetIsolate(), call[0]);
  Realm::of(call).recorder->beginAnew(
      static_cast<ipc::Phase>(std::ranges::find(ipc::kPhaseNames, phase) - ipc::kPhaseNames.begin()));
}

constexpr auto kNatives = std::to_array<Native>({{"mathOf", mathOf}, {"traceTask", traceTask}});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js

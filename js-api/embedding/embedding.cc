#include "js-api/embedding/embedding.h"

#include "js-api/embedding/call_scope.h"
#include "js-api/natives.h"
#include "js-api/realm.h"
#include "js-api/trace/recorder.h"

namespace bulkhead::js {
namespace {

void currentCall(Call call) { call.GetReturnValue().Set(CallScope::current(call.GetIsolate())); }

/** Unlike a `catch` in script, this learns where a value that is not an Error was thrown. */
void runForCall(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const CallScope scope(isolate, toIndex(call[0]));
  v8::TryCatch failure(isolate);
  failure.SetVerbose(true);
  std::ignore = call[1].As<v8::Function>()->Call(Realm::of(call).context(), v8::Undefined(isolate), 0, nullptr);
}

constexpr auto kNatives = std::to_array<Native>({{"currentCall", currentCall}, {"runForCall", runForCall}});
const Registration kRegistration(kNatives);

}  // namespace

void Standalone::print(ipc::Stream stream, std::string_view /*level*/, std::string_view text) {
  if (realm_.recorder != nullptr) realm_.recorder->noteOutput(stream, text);
  realm_.surroundings().print(stream, text);
}

}  // namespace bulkhead::js

// What a sandbox on Node.js needs of V8.
#include "js-api/natives.h"

#include "js-api/embedding/call_scope.h"
#include "js-api/errors/errors.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

/** An object in which `CallScope` finds the current call. */
void newCallFrame(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  static const v8::Eternal<v8::ObjectTemplate> kShape = [isolate] {
    const auto shape = v8::ObjectTemplate::New(isolate);
    shape->SetInternalFieldCount(1);
    return v8::Eternal<v8::ObjectTemplate>(isolate, shape);
  }();
  v8::Local<v8::Object> frame;
  if (!kShape.Get(isolate)->NewInstance(Realm::of(call).context()).ToLocal(&frame)) return;
  frame->SetInternalField(0, v8::Integer::NewFromUnsigned(isolate, CallScope::current(isolate)));
  call.GetReturnValue().Set(frame);
}

void runInterruptibly(Call call) {
  Realm& realm = Realm::of(call);
  v8::TryCatch failure(realm.isolate());
  std::ignore = call[0].As<v8::Function>()->Call(realm.context(), v8::Undefined(realm.isolate()), 0, nullptr);
  if (realm.embedding().isInterrupting) {
    failure.Reset();
    realm.embedding().recover();
  } else if (failure.HasCaught()) {
    failure.ReThrow();
  }
}

void isRuntimeFunction(Call call) {
  const Value file = call[0]->IsFunction() ? call[0].As<v8::Function>()->GetScriptOrigin().ResourceName() : Value();
  call.GetReturnValue().Set(!file.IsEmpty() && file->IsString() && isRuntimeScript(toUtf8(call.GetIsolate(), file)));
}

constexpr auto kNatives = std::to_array<Native>({
    {"newCallFrame", newCallFrame},
    {"runInterruptibly", runInterruptibly},
    {"isRuntimeFunction", isRuntimeFunction},
});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js

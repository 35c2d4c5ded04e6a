#include "js-api/errors/errors.h"

#include <fmt/format.h>

#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

constexpr int kStackFrames = 12;
/** With the runtime's own, of which Node.js has many. */
constexpr int kFramesSearched = 64;

void onUncaught(v8::Local<v8::Message> message, Value exception) {
  Realm& realm = Realm::of(v8::Isolate::GetCurrent());
  const v8::TryCatch failure(realm.isolate());
  if (realm.call(Hook::kReportException, {exception, describePlace(realm, message)}).IsEmpty()) {
    if (failure.HasTerminated()) return;
    // No room on the stack, or the script has broken the built-ins that reporting needs.
    const std::string text = toUtf8(realm.isolate(), message->Get());
    realm.surroundings().print(ipc::Stream::kErr, text + '\n');
    realm.surroundings().exit(1, text);
  }
}

void onRejection(v8::PromiseRejectMessage event) {
  Realm& realm = Realm::of(v8::Isolate::GetCurrent());
  realm.rejections.track(realm, event);
}

v8::MaybeLocal<v8::Value> formatStack(v8::Local<v8::Context> /*context*/, Value error, v8::Local<v8::Array> sites) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  // V8 expects an exception from here to be thrown anew.
  v8::TryCatch failure(isolate);
  const auto stack = Realm::of(isolate).call(Hook::kFormatStack, {error, sites});
  if (failure.HasCaught()) failure.ReThrow();
  return stack;
}

void placeOf(Call call) {
  call.GetReturnValue().Set(describePlace(Realm::of(call), v8::Exception::CreateMessage(call.GetIsolate(), call[0])));
}

constexpr auto kNatives = std::to_array<Native>({{"placeOf", placeOf}});
const Registration kRegistration(kNatives);

}  // namespace

void installErrorCallbacks(v8::Isolate* isolate) {
  isolate->AddMessageListener(onUncaught);
  isolate->SetPromiseRejectCallback(onRejection);
  isolate->SetPrepareStackTraceCallback(formatStack);
}

Value describePlace(Realm& realm, v8::Local<v8::Message> message) {
  v8::Isolate* isolate = realm.isolate();
  const Value file = message->GetScriptResourceName();
  const auto none = v8::String::Empty(isolate);
  return toJsArray(isolate, {file->IsString() ? file : Value(none),
                             v8::Integer::New(isolate, message->GetLineNumber(realm.context()).FromMaybe(0)),
                             v8::Integer::New(isolate, message->GetStartColumn() + 1),
                             message->GetSourceLine(realm.context()).FromMaybe(none)});
}

std::string currentStack(v8::Isolate* isolate) {
  const v8::HandleScope scope(isolate);
  const auto text = [&](v8::Local<v8::String> string) { return string.IsEmpty() ? "" : toUtf8(isolate, string); };
  const auto trace = v8::StackTrace::CurrentStackTrace(isolate, kFramesSearched);
  std::string stack;
  for (int i = 0, shown = 0; i < trace->GetFrameCount(); i++) {
    const auto frame = trace->GetFrame(isolate, i);
    const std::string file = text(frame->GetScriptName());
    if (isRuntimeScript(file)) continue;
    if (++shown > kStackFrames) break;
    const std::string function = text(frame->GetFunctionName());
    const std::string place =
        fmt::format("{:.200}:{}:{}", file.empty() ? "<anonymous>" : file, frame->GetLineNumber(), frame->GetColumn());
    if (!stack.empty()) stack += '\n';
    stack += function.empty() ? fmt::format("    at {}", place) : fmt::format("    at {:.80} ({})", function, place);
  }
  return stack;
}

}  // namespace bulkhead::js

// The natives that frames.ts declares.
#include "js-api/hosted/guest.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** Only hosted.bundle.ts calls these natives, and only a `Guest` loads that. */
Guest& guestOf(Call call) { return static_cast<Guest&>(Realm::of(call).embedding()); }

void resolveCall(Call call) { guestOf(call).resolve(call[0]); }

Guest::Failure failureOf(Call call) {
  const auto text = [&](int index) { return toUtf8(call.GetIsolate(), call[index]); };
  return {.name = text(0), .message = text(1), .stack = text(2), .cause = toIndex(call[3])};
}

void rejectCall(Call call) { guestOf(call).reject(failureOf(call), call[4]); }

void noteLeftoverError(Call call) { guestOf(call).noteLeftoverError(failureOf(call), call[4]); }

void answeredCalls(Call call) { call.GetReturnValue().Set(guestOf(call).answeredCalls()); }

void sizeForHost(Call call) {
  const auto written = writeForHost(Realm::of(call), call[0], guestOf(call).maxValueBytes());
  if (written) call.GetReturnValue().Set(static_cast<double>(written->size));
}

void maxValueBytes(Call call) { call.GetReturnValue().Set(guestOf(call).maxValueBytes()); }

void openCall(Call call) { call.GetReturnValue().Set(guestOf(call).openCall()); }

void askHost(Call call) {
  const std::string name = toUtf8(call.GetIsolate(), call[2]);
  const size_t bytes = guestOf(call).ask({.kind = static_cast<ipc::Frame::Kind>(toIndex(call[0])),
                                          .flags = call[4]->IsTrue() ? uint8_t{ipc::Frame::kIsAsync} : uint8_t{0},
                                          .id = toIndex(call[1]),
                                          .name = name},
                                         call[3]);
  call.GetReturnValue().Set(static_cast<double>(bytes));
}

void awaitHost(Call call) { call.GetReturnValue().Set(guestOf(call).awaitAnswer(toIndex(call[0]))); }

void setAwaitsHost(Call call) { guestOf(call).setAwaitsHost(call[0]->IsTrue(), toIndex(call[1])); }

void compileForHost(Call call) {
  Realm& realm = Realm::of(call);
  v8::ScriptCompiler::Source source(call[0].As<v8::String>(),
                                    v8::ScriptOrigin(call[1], 0, -static_cast<int>(toIndex(call[2]))));
  const auto options = call[3]->IsTrue() ? v8::ScriptCompiler::kEagerCompile : v8::ScriptCompiler::kNoCompileOptions;
  v8::Local<v8::Script> script;
  if (v8::ScriptCompiler::Compile(realm.context(), &source, options).ToLocal(&script)) {
    realm.modules.compiledScript.Reset(call.GetIsolate(), script);
  }
}

constexpr auto kNatives = std::to_array<Native>({
    {"resolveCall", resolveCall},
    {"rejectCall", rejectCall},
    {"noteLeftoverError", noteLeftoverError},
    {"answeredCalls", answeredCalls},
    {"sizeForHost", sizeForHost},
    {"maxValueBytes", maxValueBytes},
    {"openCall", openCall},
    {"askHost", askHost},
    {"awaitHost", awaitHost},
    {"setAwaitsHost", setAwaitsHost},
    {"compileForHost", compileForHost},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js

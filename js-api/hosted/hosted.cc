// The natives that frames.ts declares.
#include "js-api/hosted/guest.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** Only hosted.bundle.ts calls these natives, and only a `Guest` loads that. */
Guest& guestOf(Call call) { return static_cast<Guest&>(Realm::of(call).embedding()); }

/** From the first link and their count, which is undefined for a value that has no `LinkKind`s in it. */
std::optional<Guest::Links> linksOf(Value first, Value count) {
  return count->IsUndefined() ? std::nullopt : std::optional(Guest::Links{toIndex(first), toIndex(count)});
}

void resolveCall(Call call) {
  call.GetReturnValue().Set(guestOf(call).resolve(toIndex(call[0]), call[1], linksOf(call[2], call[3])));
}

Guest::Failure failureOf(Call call) {
  const auto text = [&](int index) { return toUtf8(call.GetIsolate(), call[index]); };
  return {.name = text(0), .message = text(1), .stack = text(2), .cause = toIndex(call[3])};
}

void rejectCall(Call call) { guestOf(call).reject(toIndex(call[5]), failureOf(call), call[4]); }

void noteLeftoverError(Call call) { guestOf(call).noteLeftoverError(failureOf(call), call[4]); }

void holdCall(Call call) { guestOf(call).hold(toIndex(call[0]), call[1].As<v8::Int32>()->Value(), call[2]->IsTrue()); }

void sizeForHost(Call call) {
  const auto written = writeForHost(Realm::of(call), call[0], guestOf(call).maxValueBytes());
  if (written) call.GetReturnValue().Set(static_cast<double>(written->size));
}

void maxValueBytes(Call call) { call.GetReturnValue().Set(guestOf(call).maxValueBytes()); }

void openCall(Call call) { call.GetReturnValue().Set(guestOf(call).openCall()); }

void standingOf(Call call) {
  call.GetReturnValue().Set(std::to_underlying(guestOf(call).standingOf(toIndex(call[0]))));
}

void roomFor(Call call) { call.GetReturnValue().Set(std::to_underlying(guestOf(call).roomFor(toIndex(call[0])))); }

void askHost(Call call) {
  const bool isNamed = call[2]->IsString();
  const std::string name = isNamed ? toUtf8(call.GetIsolate(), call[2]) : "";
  guestOf(call).ask({.kind = static_cast<ipc::Frame::Kind>(toIndex(call[0])),
                     .flags = call[3]->IsTrue() ? uint8_t{ipc::Frame::kIsAsync} : uint8_t{0},
                     .id = toIndex(call[1]),
                     .target = isNamed ? 0 : toIndex(call[2]),
                     .name = name},
                    toIndex(call[4]), call[5], linksOf(call[6], call[7]));
}

void awaitHost(Call call) { call.GetReturnValue().Set(guestOf(call).awaitAnswer(toIndex(call[0]))); }

void setAwaitsHost(Call call) { guestOf(call).setAwaitsHost(call[0]->IsTrue()); }

void noteStream(Call call) { guestOf(call).noteStream(toIndex(call[0]), call[1]->IsTrue()); }

void releaseToHost(Call call) { guestOf(call).release(contentsOf(call[0]), toIndex(call[1])); }

void collectGarbage(Call call) { Realm::of(call).surroundings().collectGarbage(); }

void hostLimits(Call call) {
  const auto number = [&](size_t value) { return v8::Number::New(call.GetIsolate(), static_cast<double>(value)); };
  call.GetReturnValue().Set(toJsArray(call.GetIsolate(), {number(ipc::kMostSandboxLinks), number(ipc::kMostHostLinks),
                                                          number(ipc::kLinksForHostStream)}));
}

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
    {"holdCall", holdCall},
    {"standingOf", standingOf},
    {"roomFor", roomFor},
    {"noteStream", noteStream},
    {"releaseToHost", releaseToHost},
    {"collectGarbage", collectGarbage},
    {"hostLimits", hostLimits},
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

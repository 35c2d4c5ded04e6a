#include "js-api/modules/modules.h"

#include "js-api/errors/errors.h"
#include "js-api/modules/cached_code.h"
#include "js-api/modules/code.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

// Compiling, linking and running. Which file a name means, and what kind it is, is up to TypeScript.
namespace bulkhead::js {
namespace {

v8::Local<v8::Module> moduleAt(Call call) {
  return Realm::of(call).modules.at(toIndex(call[0])).module.Get(call.GetIsolate());
}

template <typename T>
void returnIfAny(Call call, v8::MaybeLocal<T> result) {
  if (!result.IsEmpty()) call.GetReturnValue().Set(result.ToLocalChecked());
}

void compileModule(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const v8::ScriptOrigin origin(call[1], 0, 0, false, -1, {}, false, false, /*is_module=*/true);
  CachedCode code(Realm::of(call), CachedCode::Kind::kModule, call[0], origin);
  v8::Local<v8::Module> module;
  if (!v8::ScriptCompiler::CompileModule(isolate, code.source(), code.options()).ToLocal(&module)) return;
  code.offer(module->GetUnboundModuleScript(), v8::ScriptCompiler::CreateCodeCache);
  call.GetReturnValue().Set(Realm::of(call).modules.add(isolate, module));
}

void requestsOf(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto requests = moduleAt(call)->GetModuleRequests();
  v8::LocalVector<v8::Value> pairs(isolate);
  for (int i = 0; i < requests->Length(); i++) {
    const auto request = requests->Get(i).As<v8::ModuleRequest>();
    pairs.push_back(
        toJsArray(isolate, {request->GetSpecifier(), typeAttribute(isolate, request->GetImportAttributes(), 3)}));
  }
  call.GetReturnValue().Set(toJsArray(isolate, pairs));
}

void placeOfRequest(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto module = moduleAt(call);
  const auto request = module->GetModuleRequests()->Get(call[1].As<v8::Int32>()->Value()).As<v8::ModuleRequest>();
  v8::Location place = module->SourceOffsetToLocation(request->GetSourceOffset());
  call.GetReturnValue().Set(toJsArray(isolate, {v8::Integer::New(isolate, place.GetLineNumber() + 1),
                                                v8::Integer::New(isolate, place.GetColumnNumber() + 1)}));
}

void setImports(Call call) {
  auto& imports = Realm::of(call).modules.at(toIndex(call[0])).imports;
  imports.clear();
  for (const Value number : elementsOf(call.GetIsolate(), call[1])) imports.push_back(toIndex(number));
}

v8::MaybeLocal<v8::Module> resolve(v8::Local<v8::Context> /*context*/, size_t request, v8::Local<v8::Module> referrer) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  ModuleTable& modules = Realm::of(isolate).modules;
  return modules.at(modules.at(modules.numberOf(referrer)).imports.at(request)).module.Get(isolate);
}

v8::MaybeLocal<v8::Object> refuseSource(v8::Local<v8::Context> /*context*/, size_t /*request*/,
                                        v8::Local<v8::Module> /*referrer*/) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  isolate->ThrowException(v8::Exception::SyntaxError(toJs(isolate, "`import source` is not supported")));
  return {};
}

void linkModule(Call call) {
  std::ignore = moduleAt(call)->InstantiateModule(Realm::of(call).context(), resolve, refuseSource);
}

void evaluateModule(Call call) {
  const auto module = moduleAt(call);
  // Only `require` gets here in a cycle. It gives the namespace as it stands.
  if (module->GetStatus() != v8::Module::kEvaluating) returnIfAny(call, module->Evaluate(Realm::of(call).context()));
}

void forgetModule(Call call) { Realm::of(call).modules.forget(call.GetIsolate(), toIndex(call[0])); }

void isEvaluated(Call call) { call.GetReturnValue().Set(moduleAt(call)->GetStatus() == v8::Module::kEvaluated); }

void isGraphAsync(Call call) { call.GetReturnValue().Set(moduleAt(call)->IsGraphAsync()); }

void namespaceOf(Call call) { call.GetReturnValue().Set(moduleAt(call)->GetModuleNamespace()); }

void stalledAwait(Call call) {
  const auto [modules, places] = moduleAt(call)->GetStalledTopLevelAwaitMessages(call.GetIsolate());
  if (!places.empty()) call.GetReturnValue().Set(describePlace(Realm::of(call), places[0]));
}

v8::MaybeLocal<v8::Value> evaluateSynthetic(v8::Local<v8::Context> context, v8::Local<v8::Module> module) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  Realm& realm = Realm::of(isolate);
  v8::TryCatch failure(isolate);
  if (realm.call(Hook::kEvaluateSynthetic, {v8::Integer::NewFromUnsigned(isolate, realm.modules.numberOf(module))})
          .IsEmpty()) {
    failure.ReThrow();
    return {};
  }
  const auto done = v8::Promise::Resolver::New(context).ToLocalChecked();
  done->Resolve(context, v8::Undefined(isolate)).Check();
  return done->GetPromise();
}

void createSyntheticModule(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  v8::LocalVector<v8::String> names(isolate);
  for (const Value name : elementsOf(isolate, call[1])) names.push_back(name.As<v8::String>());
  const auto module = v8::Module::CreateSyntheticModule(isolate, call[0].As<v8::String>(), {names.data(), names.size()},
                                                        evaluateSynthetic);
  call.GetReturnValue().Set(Realm::of(call).modules.add(isolate, module));
}

void setExport(Call call) {
  std::ignore = moduleAt(call)->SetSyntheticModuleExport(call.GetIsolate(), call[1].As<v8::String>(), call[2]);
}

void compileFunction(Call call) {
  v8::LocalVector<v8::String> parameters(call.GetIsolate());
  for (const Value name : elementsOf(call.GetIsolate(), call[2])) parameters.push_back(name.As<v8::String>());
  CachedCode code(Realm::of(call), CachedCode::Kind::kFunction, call[0], v8::ScriptOrigin(call[1]));
  v8::Local<v8::Function> function;
  if (!v8::ScriptCompiler::CompileFunction(Realm::of(call).context(), code.source(), parameters.size(),
                                           parameters.data(), 0, nullptr, code.options())
           .ToLocal(&function)) {
    return;
  }
  code.offer(function, v8::ScriptCompiler::CreateCodeCacheForFunction);
  call.GetReturnValue().Set(function);
}

/** The two steps are apart, so that a script's syntax error can be told from one that it throws. */
void compileScript(Call call) {
  Realm& realm = Realm::of(call);
  CachedCode code(realm, CachedCode::Kind::kScript, call[0], v8::ScriptOrigin(call[1]));
  v8::Local<v8::Script> script;
  if (!v8::ScriptCompiler::Compile(realm.context(), code.source(), code.options()).ToLocal(&script)) return;
  code.offer(script->GetUnboundScript(), v8::ScriptCompiler::CreateCodeCache);
  realm.modules.compiledScript.Reset(call.GetIsolate(), script);
}

void runCompiledScript(Call call) {
  Realm& realm = Realm::of(call);
  const auto script = realm.modules.compiledScript.Get(call.GetIsolate());
  realm.modules.compiledScript.Reset();
  returnIfAny(call, script->Run(realm.context()));
}

constexpr auto kNatives = std::to_array<Native>({
    {"readCode", readCode},
    {"compileModule", compileModule},
    {"requestsOf", requestsOf},
    {"placeOfRequest", placeOfRequest},
    {"setImports", setImports},
    {"linkModule", linkModule},
    {"evaluateModule", evaluateModule},
    {"forgetModule", forgetModule},
    {"isEvaluated", isEvaluated},
    {"isGraphAsync", isGraphAsync},
    {"namespaceOf", namespaceOf},
    {"stalledAwait", stalledAwait},
    {"createSyntheticModule", createSyntheticModule},
    {"setExport", setExport},
    {"compileFunction", compileFunction},
    {"compileScript", compileScript},
    {"runCompiledScript", runCompiledScript},
});
const Registration kRegistration(kNatives);

}  // namespace

Value typeAttribute(v8::Isolate* isolate, v8::Local<v8::FixedArray> attributes, int stride) {
  for (int i = 0; i < attributes->Length(); i += stride) {
    if (toUtf8(isolate, attributes->Get(i).As<v8::Value>()) == "type") return attributes->Get(i + 1).As<v8::Value>();
  }
  return v8::Undefined(isolate);
}

}  // namespace bulkhead::js

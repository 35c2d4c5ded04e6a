// Build-time tool: make_snapshot SCRIPTS_FOLDER SNAPSHOT_OUTPUT BUNDLES_OUTPUT
//
// Runs the scripts that js-api/bundler/bundle.ts built, and saves the heap that they leave.
#include "js-api/errors/errors.h"
#include "js-api/natives.h"
#include "worker/engine/platform.h"
#include "worker/tools/snapshot_files.h"

namespace {

using namespace bulkhead;
namespace fs = std::filesystem;

/** Both scripts evaluate to a function. The snapshot keeps them in its data, for inspector/agent.cc. */
v8::MaybeLocal<v8::Value> evaluate(v8::SnapshotCreator& creator, const fs::path& path,
                                   v8::ScriptCompiler::CompileOptions options) {
  v8::Isolate* isolate = creator.GetIsolate();
  const v8::ScriptOrigin origin(js::toJs(isolate, fmt::format("{}{}", js::kRuntimeScheme, path.stem().native())));
  v8::ScriptCompiler::Source source(js::toJs(isolate, readFile(path)), origin);
  v8::Local<v8::Script> script;
  if (!v8::ScriptCompiler::Compile(isolate->GetCurrentContext(), &source, options).ToLocal(&script)) return {};
  creator.AddData(script->GetUnboundScript());
  return script->Run(isolate->GetCurrentContext());
}

/** Returns the hooks. */
v8::MaybeLocal<v8::Value> installRuntime(v8::SnapshotCreator& creator, const fs::path& scripts) {
  v8::Isolate* isolate = creator.GetIsolate();
  js::Value inspect;
  js::Value runtime;
  // Every context runs the runtime's functions, and shares their bytecode if it is compiled here.
  if (!evaluate(creator, scripts / "inspect.js", v8::ScriptCompiler::kNoCompileOptions).ToLocal(&inspect) ||
      !evaluate(creator, scripts / "runtime.js", v8::ScriptCompiler::kEagerCompile).ToLocal(&runtime)) {
    return {};
  }
  std::array<js::Value, 2> arguments{js::createNativeObject(isolate), inspect};
  return runtime.As<v8::Function>()->Call(isolate->GetCurrentContext(), v8::Undefined(isolate), arguments.size(),
                                          arguments.data());
}

v8::StartupData makeSnapshot(const v8::Isolate::CreateParams& params, const fs::path& scripts) {
  v8::SnapshotCreator creator(params);
  v8::Isolate* isolate = creator.GetIsolate();
  {
    const v8::HandleScope scope(isolate);
    const auto context = v8::Context::New(isolate);
    const v8::Context::Scope entered(context);
    const v8::TryCatch failure(isolate);
    js::Value hooks;
    if (!installRuntime(creator, scripts).ToLocal(&hooks)) fail(isolate, failure);
    creator.AddData(context, hooks);
    creator.SetDefaultContext(context);
  }
  return creator.CreateBlob(v8::SnapshotCreator::FunctionCodeHandling::kKeep);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the build, as it should.
int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const fs::path scripts = argv[1];
  Platform platform(nullptr);
  initializeV8(platform);
  v8::Isolate::CreateParams params;
  params.external_references = js::externalReferences();
  params.array_buffer_allocator_shared.reset(v8::ArrayBuffer::Allocator::NewDefaultAllocator());
  const v8::StartupData snapshot = makeSnapshot(params, scripts);
  params.snapshot_blob = &snapshot;
  const bool written = writeFile(argv[2], {snapshot.data, static_cast<size_t>(snapshot.raw_size)}) &&
                       writeFile(argv[3], compileBundles(v8::Isolate::New(params), scripts / "bundles"));
  std::_Exit(written ? 0 : 1);
}

#include "js-api/errors/errors.h"
#include "js-api/natives.h"
#include "worker/engine/engine.h"

// Embedded by the build.
extern "C" const char bulkheadSnapshot[];
extern "C" const uint8_t bulkheadBundles[];
extern "C" const int bulkheadSnapshotBytes, bulkheadBundlesBytes;

namespace bulkhead {

std::unique_ptr<js::Realm> startWeb(Platform& platform, v8::Isolate::CreateParams params) {
  initializeV8(platform);
  static const v8::StartupData kSnapshot{.data = bulkheadSnapshot, .raw_size = bulkheadSnapshotBytes};
  params.snapshot_blob = &kSnapshot;
  params.external_references = js::externalReferences();
  v8::Isolate* isolate = v8::Isolate::New(params);
  isolate->Enter();
  const v8::HandleScope scope(isolate);
  const auto context = v8::Context::New(isolate);
  context->Enter();
  js::installErrorCallbacks(isolate);
  js::ModuleTable::installCallbacks(isolate);
  const auto hooks = context->GetDataFromSnapshotOnce<v8::Object>(0).ToLocalChecked();
  return std::make_unique<js::Realm>(isolate, context, hooks, Bytes(bulkheadBundles, bulkheadBundlesBytes));
}

}  // namespace bulkhead

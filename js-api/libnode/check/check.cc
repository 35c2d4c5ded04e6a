// Build-time tool: check_libnode SYMBOL_FILE
//
// Tries what this folder says of libnode on the library itself.
#include "js-api/libnode/check/check.h"

#include <libplatform/libplatform.h>
#include <link.h>
#include <v8.h>

#include <iostream>
#include <string>

#include "ipc/clone/format.h"
#include "js-api/libnode/microtask_shelf.h"
#include "js-api/libnode/v8_internals.h"

namespace bulkhead::libnode {
namespace {

bool hasFailed = false;
bool hasUsedIntl = false;

/** V8 only warns of a flag that it does not know, but leaves it in the list. */
void setAndCheckFlags() {
  for (std::string flag : kV8Flags) {
    std::array<char*, 2> arguments{nullptr, flag.data()};
    int count = arguments.size();
    v8::V8::SetFlagsFromCommandLine(&count, arguments.data(), /*remove_flags=*/true);
    expect(count == 1, "V8 has the flag " + flag);
  }
}

void checkYoungGeneration(v8::Isolate* isolate) {
  v8::HeapSpaceStatistics space;
  expect(isolate->GetHeapSpaceStatistics(&space, kYoungSpace) && space.space_name() == std::string_view("new_space"),
         "kYoungSpace is the young generation");

  // The tag covers all flags.
  const uint32_t usual = v8::ScriptCompiler::CachedDataVersionTag();
  allowYoungGrowth(false);
  expect(v8::ScriptCompiler::CachedDataVersionTag() != usual, "allowYoungGrowth(false) changes a flag");
  allowYoungGrowth(true);
  expect(v8::ScriptCompiler::CachedDataVersionTag() == usual, "allowYoungGrowth(true) brings the default back");
  delayWarmingUp(true);
  expect(v8::ScriptCompiler::CachedDataVersionTag() != usual, "delayWarmingUp(true) changes a flag");
  delayWarmingUp(false);
  expect(v8::ScriptCompiler::CachedDataVersionTag() == usual, "delayWarmingUp(false) brings the default back");
}

void checkUseCounters(v8::Isolate* isolate) {
  isolate->SetUseCounterCallback(
      [](v8::Isolate*, v8::Isolate::UseCounterFeature feature) { hasUsedIntl |= isIntl(feature); });
  const auto names = evaluate(isolate, "Object.getOwnPropertyNames(Intl).filter((name) => /^[A-Z]/.test(name))");
  for (uint32_t i = 0; i < names.As<v8::Array>()->Length(); i++) {
    const auto item = names.As<v8::Array>()->Get(isolate->GetCurrentContext(), i).ToLocalChecked();
    const std::string name = *v8::String::Utf8Value(isolate, item);
    hasUsedIntl = false;
    evaluate(isolate, "new Intl." + name + (name == "DisplayNames" ? "('en', { type: 'region' })" : "('en')"));
    expect(hasUsedIntl, "isIntl() knows Intl." + name);
  }
}

void checkArraysInHeap(v8::Isolate* isolate) {
  const auto array = evaluate(isolate, "new Uint8Array(" + std::to_string(kLargestArrayInHeap + 1) + ")");
  expect(array.As<v8::Uint8Array>()->HasBuffer(), "no array in the heap is larger than kLargestArrayInHeap");
}

void checkLargeArrays(v8::Isolate* isolate) {
  const auto context = isolate->GetCurrentContext();
  expect(isDense(context, evaluate(isolate, "[{}, 1]").As<v8::Array>()), "isDense() knows a dense array");
  const auto large = evaluate(isolate, "new Array(1e6)").As<v8::Array>();
  expect(!isDense(context, large), "isDense() knows an array with holes");
  expect(bytesOfLargeObjects(isolate) >= large->Length(), "bytesOfLargeObjects() counts a large array");
}

void checkMicrotasks(v8::Isolate* isolate) {
  v8::MicrotaskQueue* queue = isolate->GetCurrentContext()->GetMicrotaskQueue();
  queue->EnqueueMicrotask(isolate, [](void* /*data*/) {});
  expect(hasMicrotasks(queue), "hasMicrotasks() sees one that is queued");
  queue->PerformCheckpoint(isolate);
  expect(!hasMicrotasks(queue), "hasMicrotasks() sees none once they have run");
}

void checkCloneFormat(v8::Isolate* isolate) {
  v8::ValueSerializer serializer(isolate);
  serializer.WriteHeader();
  const auto [data, size] = serializer.Release();
  expect(size == 2 && data[1] == clone::kFormatVersion, "V8 writes clones in the version of ipc/clone/format.h");
  std::free(data);
}

void checkLockFreeLibraries() {
  for (std::string_view name : kLockFreeLibraries) {
    const auto matches = [](dl_phdr_info* object, size_t /*size*/, void* wanted) {
      return std::string_view(object->dlpi_name).contains(*static_cast<std::string_view*>(wanted)) ? 1 : 0;
    };
    expect(dl_iterate_phdr(matches, &name) != 0, std::string(name) + " is a shared library of its own");
  }
}

}  // namespace

v8::Local<v8::Value> evaluate(v8::Isolate* isolate, const std::string& source) {
  const auto context = isolate->GetCurrentContext();
  const auto text = v8::String::NewFromUtf8(isolate, source.c_str()).ToLocalChecked();
  return v8::Script::Compile(context, text).ToLocalChecked()->Run(context).ToLocalChecked();
}

void expect(bool holds, std::string_view claim) {
  if (holds) return;
  std::cerr << "Not true of this libnode: " << claim << ". See js-api/libnode/README.md.\n";
  hasFailed = true;
}

}  // namespace bulkhead::libnode

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the build, as it should.
int main(int argc, char** argv) {
  using namespace bulkhead::libnode;
  if (argc != 2) return 2;
  setAndCheckFlags();
  const auto platform = v8::platform::NewSingleThreadedDefaultPlatform();
  v8::V8::InitializePlatform(platform.get());
  v8::V8::Initialize();
  v8::Isolate::CreateParams params;
  params.array_buffer_allocator_shared.reset(v8::ArrayBuffer::Allocator::NewDefaultAllocator());
  v8::Isolate* isolate = v8::Isolate::New(params);
  isolate->Enter();
  const v8::HandleScope scope(isolate);
  const auto context = v8::Context::New(isolate);
  context->Enter();

  checkHeap(isolate);
  checkYoungGeneration(isolate);
  checkUseCounters(isolate);
  checkArraysInHeap(isolate);
  checkLargeArrays(isolate);
  checkMicrotasks(isolate);
  checkCloneFormat(isolate);
  checkLockFreeLibraries();
  checkLibraries();
  if (checkInspectorTables(argv[1])) checkInspectorAnswers(isolate, context);
  std::_Exit(hasFailed ? 1 : 0);
}

#include "js-api/natives.h"

#include <algorithm>
#include <vector>

namespace bulkhead::js {
namespace {

std::vector<Native>& registered() {
  static std::vector<Native> natives;
  return natives;
}

const std::vector<Native>& allNatives() {
  std::ranges::sort(registered(), {}, [](const Native& native) { return std::string_view(native.name); });
  return registered();
}

void constructPlatformObject(Call call) {
  if (!call.IsConstructCall()) return;
  call.This()->SetAlignedPointerInInternalField(0, nullptr, v8::kEmbedderDataTypeTagDefault);
}

}  // namespace

Registration::Registration(Natives natives) { registered().append_range(natives); }

const intptr_t* externalReferences() {
  static const std::vector<intptr_t> kReferences = [] {
    std::vector<intptr_t> references{reinterpret_cast<intptr_t>(constructPlatformObject)};
    for (const Native& native : allNatives()) references.push_back(reinterpret_cast<intptr_t>(native.callback));
    references.push_back(0);
    return references;
  }();
  return kReferences.data();
}

v8::Local<v8::Object> createNativeObject(v8::Isolate* isolate) {
  const auto object = v8::ObjectTemplate::New(isolate);
  for (const Native& native : allNatives()) {
    object->Set(isolate, native.name,
                v8::FunctionTemplate::New(isolate, native.callback, {}, {}, 0, v8::ConstructorBehavior::kThrow));
  }
  // V8's serializer hands any object with an internal field to us, and costs plain objects nothing.
  const auto platformObject = v8::FunctionTemplate::New(isolate, constructPlatformObject);
  platformObject->InstanceTemplate()->SetInternalFieldCount(1);
  object->Set(isolate, "PlatformObject", platformObject);
  return object->NewInstance(isolate->GetCurrentContext()).ToLocalChecked();
}

}  // namespace bulkhead::js

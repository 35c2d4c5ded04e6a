#pragma once

#include <memory>

#include "js-api/binding.h"

namespace bulkhead::js {

/** Native state that belongs to a PlatformObject, and is destroyed when that is collected. */
template <typename T>
class Attached {
 public:
  static void attach(v8::Isolate* isolate, Value object, T state) {
    auto* attached = new Attached(isolate, object, std::move(state));
    attached->object_.SetWeak(
        attached, [](const v8::WeakCallbackInfo<Attached>& info) { delete info.GetParameter(); },
        v8::WeakCallbackType::kParameter);
    object.As<v8::Object>()->SetAlignedPointerInInternalField(0, attached, v8::kEmbedderDataTypeTagDefault);
  }

  /** The object must have been given a `T`. */
  static T& of(Value object) {
    void* field = object.As<v8::Object>()->GetAlignedPointerFromInternalField(0, v8::kEmbedderDataTypeTagDefault);
    return static_cast<Attached*>(field)->state_;
  }

 private:
  Attached(v8::Isolate* isolate, Value object, T state) : object_(isolate, object), state_(std::move(state)) {}

  v8::Global<v8::Value> object_;
  T state_;
};

}  // namespace bulkhead::js

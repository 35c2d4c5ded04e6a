#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

/**
 * Says which call of the host's the running code works for. V8 carries that along through promises, and timers,
 * listeners and I/O each keep the one that they were set up in. Zero stands for none, as in a tab or a worker.
 */
class CallScope {
 public:
  static uint32_t current(v8::Isolate* isolate) {
    const v8::HandleScope scope(isolate);
    const auto data = isolate->GetContinuationPreservedEmbedderDataV2().As<v8::Value>();
    return data->IsUndefined() ? 0 : data.As<v8::Uint32>()->Value();
  }

  /** Does nothing for code that already works for a call. Needs a handle scope. */
  CallScope(v8::Isolate* isolate, uint32_t call) : isolate_(call != 0 && current(isolate) == 0 ? isolate : nullptr) {
    if (isolate_ != nullptr)
      isolate->SetContinuationPreservedEmbedderDataV2(v8::Integer::NewFromUnsigned(isolate, call));
  }
  ~CallScope() {
    if (isolate_ != nullptr) isolate_->SetContinuationPreservedEmbedderDataV2(v8::Undefined(isolate_));
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  v8::Isolate* isolate_;
};

}  // namespace bulkhead::js

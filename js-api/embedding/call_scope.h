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
    return of(isolate->GetContinuationPreservedEmbedderDataV2());
  }

  /** From what V8 carries along: the number, or an object that has it as its field (real_node/hosted/scopes.ts). */
  static uint32_t of(v8::Local<v8::Data> data) {
    if (data.As<v8::Value>()->IsObject() && data.As<v8::Object>()->InternalFieldCount() > 0) {
      data = data.As<v8::Object>()->GetInternalField(0);
    }
    return data.As<v8::Value>()->IsUint32() ? data.As<v8::Uint32>()->Value() : 0;
  }

  /** Whatever it was, for code that does not nest as a scope does. Needs a handle scope. */
  static void set(v8::Isolate* isolate, uint32_t call) {
    isolate->SetContinuationPreservedEmbedderDataV2(call == 0
                                                        ? v8::Undefined(isolate).As<v8::Value>()
                                                        : v8::Integer::NewFromUnsigned(isolate, call).As<v8::Value>());
  }

  /** Set in a sandbox that has to know whose code begins to run: one that is live, or has interrupted a call. */
  static inline void (*onEnter)(v8::Isolate* isolate, uint32_t call) = nullptr;

  /** For code that Node.js has put into its call's scope. */
  static void noteEntry(v8::Isolate* isolate) {
    if (const uint32_t call = onEnter != nullptr ? current(isolate) : 0; call != 0) onEnter(isolate, call);
  }

  /** Does nothing for code that already works for a call. Needs a handle scope. */
  CallScope(v8::Isolate* isolate, uint32_t call) : isolate_(call != 0 && current(isolate) == 0 ? isolate : nullptr) {
    if (isolate_ == nullptr) return;
    if (onEnter != nullptr) onEnter(isolate, call);
    set(isolate, call);
  }
  ~CallScope() {
    if (isolate_ != nullptr) set(isolate_, 0);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  v8::Isolate* isolate_;
};

}  // namespace bulkhead::js

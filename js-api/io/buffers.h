#pragma once

#include <algorithm>

#include "js-api/binding.h"

namespace bulkhead::js {

inline v8::Local<v8::ArrayBuffer> copyToBuffer(v8::Isolate* isolate, Bytes bytes) {
  const auto buffer = v8::ArrayBuffer::New(isolate, bytes.size(), v8::BackingStoreInitializationMode::kUninitialized);
  std::ranges::copy(bytes, static_cast<uint8_t*>(buffer->Data()));
  return buffer;
}

/** A Uint8Array with a buffer of its own. */
inline v8::Local<v8::Uint8Array> copyToJs(v8::Isolate* isolate, Bytes bytes) {
  return v8::Uint8Array::New(copyToBuffer(isolate, bytes), 0, bytes.size());
}

}  // namespace bulkhead::js

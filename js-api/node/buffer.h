#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

/** Whether it is an instance of `Buffer`. This runs no script. */
bool isNodeBuffer(v8::Isolate* isolate, v8::Local<v8::ArrayBufferView> view);

}  // namespace bulkhead::js

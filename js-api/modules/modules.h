#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

/** The `type` of an import's attributes, or undefined. V8 lists them `stride` items apart. */
Value typeAttribute(v8::Isolate* isolate, v8::Local<v8::FixedArray> attributes, int stride);

}  // namespace bulkhead::js

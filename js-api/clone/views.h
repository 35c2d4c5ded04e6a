#pragma once

#include "ipc/clone/format.h"
#include "js-api/binding.h"

namespace bulkhead::js::clone {

/** One of `kViewTypes`. */
const bulkhead::clone::ViewType& viewTypeOf(v8::Local<v8::ArrayBufferView> view);

/** The view must be of one of `kViewTypes`, and fit the buffer. */
Value makeView(v8::Local<v8::ArrayBuffer> buffer, const bulkhead::clone::BufferView& view);

}  // namespace bulkhead::js::clone

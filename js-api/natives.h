#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

/** One of these at file scope puts that file's functions on the `native` object. */
struct Registration {
  explicit Registration(Natives natives);
};

/** Every native's address, in the same order in each program, as a snapshot needs them. */
const intptr_t* externalReferences();

/** The `native` object that the runtime's TypeScript is given. */
v8::Local<v8::Object> createNativeObject(v8::Isolate* isolate);

}  // namespace bulkhead::js

#pragma once

#include "ipc/supervisor.capnp.h"
#include "js-api/binding.h"

namespace bulkhead::js {

/** A `Code` of native.ts. */
Value toJs(v8::Isolate* isolate, wire::Code::Reader code);

/** Asks the supervisor for files. Takes an array of paths, and returns a `Code` for each. */
void readCode(Call call);

}  // namespace bulkhead::js

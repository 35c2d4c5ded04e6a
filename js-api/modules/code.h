#pragma once

#include "ipc/context/supervisor.capnp.h"
#include "js-api/binding.h"

namespace bulkhead::js {

/** A `Code` of native.ts. */
Value toJs(v8::Isolate* isolate, wire::Code::Reader code);

/** All of a file. If it came in pieces, they are fetched into `joined`. */
Bytes sourceOf(v8::Isolate* isolate, wire::Code::File::Reader file, std::string& joined);

/** Asks the supervisor for files. Takes an array of paths, and returns a `Code` for each. */
void readCode(Call call);

}  // namespace bulkhead::js

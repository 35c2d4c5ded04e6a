#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

class Realm;

/** The names of the runtime's own scripts start with this. Their frames are left out of stacks. */
constexpr std::string_view kRuntimeScheme = "bulkhead:";

void installErrorCallbacks(v8::Isolate* isolate);

/** A `Place` of native.ts. */
Value describePlace(Realm& realm, v8::Local<v8::Message> message);

/** The running script's frames, as lines of an error's `stack`. Runs no script. */
std::string currentStack(v8::Isolate* isolate);

}  // namespace bulkhead::js

#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

class Realm;

/** The names of the runtime's own scripts start with this. Their frames are left out of stacks. */
constexpr std::string_view kRuntimeScheme = "bulkhead:";
/** The same for those of Node.js, and for ours that run on it. */
constexpr std::string_view kNodeScheme = "node:";

inline bool isRuntimeScript(std::string_view name) {
  return name.starts_with(kRuntimeScheme) || name.starts_with(kNodeScheme);
}

void installErrorCallbacks(v8::Isolate* isolate);

/** A `Place` of native.ts. */
Value describePlace(Realm& realm, v8::Local<v8::Message> message);

/** The running script's frames, as lines of an error's `stack`. Runs no script. */
std::string currentStack(v8::Isolate* isolate);

}  // namespace bulkhead::js

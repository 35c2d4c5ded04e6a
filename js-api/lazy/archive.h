#pragma once

#include <string>

#include "js-api/binding.h"

// The bundles of lazy.ts with their compiled code, as one block of the program's read-only data.
namespace bulkhead::js {

/** Compiles the source of a bundle, which must be ASCII, and appends it. False if it has a syntax error. */
bool appendBundle(v8::Isolate* isolate, std::string& archive, std::string_view name, std::string_view source);

/** A function of `module` and `require`. `url` names it in stacks. Throws if the archive has no such bundle. */
v8::MaybeLocal<v8::Function> compileBundle(v8::Isolate* isolate, Bytes archive, std::string_view wanted, Value url);

}  // namespace bulkhead::js

#pragma once

#include "js-api/clone/output.h"

// Writes ordinary data several times as fast as V8 does, by reading the objects where they lie in its heap. That is all
// that can be cloned, except getters, errors, boxed primitives, sparse arrays, platform objects, WebAssembly modules,
// and buffers that are shared or resizable. For such a value these return false and leave `out` empty. They run no
// script and throw nothing, so V8 can then start again.
namespace bulkhead::js {

class Realm;

namespace clone {

/** Writes a tape for another context. `transferred` are ArrayBuffers. */
bool writeTape(Realm& realm, Value value, std::span<const Value> transferred, Output& out);

/**
 * Writes V8's own format, for a host. It also declines a clone of more than `maxBytes`, and what may have a form of
 * its own there: views, and objects with a `toJSON` method or with symbols as keys.
 */
bool writePlainForHost(Realm& realm, Value value, size_t maxBytes, Output& out);

}  // namespace clone
}  // namespace bulkhead::js

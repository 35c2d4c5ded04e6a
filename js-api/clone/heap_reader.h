#pragma once

#include "js-api/clone/output.h"

namespace bulkhead::js {

class Realm;

namespace clone {

/**
 * Reads a tape, or as much of V8's format as a tape can have, and makes the values straight in V8's heap. For anything
 * else, or anything malformed, it returns nothing. It runs no script and throws nothing. The bytes may be hostile, and
 * may change meanwhile.
 *
 * `transferred` are the ArrayBuffers of the message. `loans` are those of the `Output`, for a clone that has not left
 * it.
 */
v8::MaybeLocal<v8::Value> readIntoHeap(Realm& realm, Bytes clone,
                                       std::span<const v8::Local<v8::ArrayBuffer>> transferred,
                                       std::span<const Loan> loans);

}  // namespace clone
}  // namespace bulkhead::js

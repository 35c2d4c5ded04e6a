#pragma once

#include "js-api/clone/shapes.h"

namespace bulkhead::js::clone {

/**
 * Reads V8's clone format about twice as fast as V8 does, by making each object in one step from a
 * known shape. It knows only plain data: primitives, objects, dense arrays, dates, maps, sets and buffers,
 * without cycles. For anything else, or anything malformed, it returns nothing and throws nothing.
 * It is safe on bytes that change while it reads them.
 */
v8::MaybeLocal<v8::Value> readPlain(v8::Isolate* isolate, v8::Local<v8::Context> context, Shapes& shapes, Bytes clone);

}  // namespace bulkhead::js::clone

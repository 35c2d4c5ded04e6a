#pragma once

#include <v8.h>

#include <span>
#include <string>
#include <string_view>

#include "ipc/base/bytes.h"

// What the native half of each API is written with. Only our own TypeScript can call a native
// function, after it has converted the arguments, so their types are not checked again here.
namespace bulkhead::js {

using Call = const v8::FunctionCallbackInfo<v8::Value>&;
using Value = v8::Local<v8::Value>;

/** A function on the `native` object, which native.ts declares. */
struct Native {
  const char* name;
  v8::FunctionCallback callback;
};
using Natives = std::span<const Native>;

/** Lone surrogates become U+FFFD. */
std::string toUtf8(v8::Isolate* isolate, Value string);
v8::Local<v8::String> toJs(v8::Isolate* isolate, std::string_view utf8);

inline double toNumber(Value number) { return number.As<v8::Number>()->Value(); }
inline uint32_t toIndex(Value number) { return number.As<v8::Uint32>()->Value(); }

inline v8::Local<v8::Array> toJsArray(v8::Isolate* isolate, std::span<Value> values) {
  return v8::Array::New(isolate, values.data(), values.size());
}

inline v8::Local<v8::Array> toJsArray(v8::Isolate* isolate, std::initializer_list<Value> values) {
  return v8::Array::New(isolate, const_cast<Value*>(values.begin()), values.size());
}

/** The elements of an array of our own making. None for undefined. */
v8::LocalVector<v8::Value> elementsOf(v8::Isolate* isolate, Value array);

/** The memory behind a typed array. */
MutableBytes contentsOf(Value view);

}  // namespace bulkhead::js

#pragma once

#include "ipc/clone/text.h"
#include "js-api/binding.h"
#include "js-api/libnode/heap_layout.h"

// What the reader leaves to V8's API, because it is rare or because it changes an object that exists already. None of
// these runs a script. A span of `Tagged` is a part of some `Roots`.
namespace bulkhead::js::clone {

/** A property's name, which may lie in shared memory, or else its index. */
struct Key {
  static constexpr uint32_t kIsName = UINT32_MAX;

  bulkhead::clone::Text name() const { return {{characters, size}, isTwoByte}; }

  const uint8_t* characters = nullptr;
  size_t size = 0;
  bool isTwoByte = false;
  uint32_t index = kIsName;
};

std::u16string copyOf(bulkhead::clone::Text text);

bool defineProperties(v8::Local<v8::Context> context, v8::Local<v8::Object> object, std::span<const Key> keys,
                      std::span<const libnode::Tagged> values);

/** A plain object that keeps its properties in a hash table. The keys are names. */
v8::MaybeLocal<v8::Value> makeDictionary(Value prototype, std::span<const Key> keys,
                                         std::span<const libnode::Tagged> values);

/** Gives an empty object, array, Map or Set the contents of another of its kind. */
bool copyContents(v8::Local<v8::Context> context, v8::Local<v8::Object> from, v8::Local<v8::Object> to);

}  // namespace bulkhead::js::clone

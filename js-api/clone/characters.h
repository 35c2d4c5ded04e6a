#pragma once

#include "ipc/clone/text.h"
#include "js-api/binding.h"
#include "js-api/libnode/heap_layout.h"

// The characters of a string in V8's heap.
namespace bulkhead::js::clone {

/** They are valid until the next collection. A string that is joined from others is first made flat, which may collect.
 */
bulkhead::clone::Text flatTextOf(v8::Isolate* isolate, v8::Local<v8::String> string);

/** The same for a string that is not joined. */
inline bulkhead::clone::Text textOf(v8::Isolate* isolate, libnode::Tagged string) {
  const libnode::Type type = libnode::typeOf(string);
  if (!libnode::isSequential(type)) [[unlikely]] {
    const libnode::Tagged place = string;
    return flatTextOf(isolate, libnode::handleTo<v8::String>(place));
  }
  const bool isTwoByte = libnode::isTwoByte(type);
  const size_t size = size_t{libnode::lengthOfString(string)} << (isTwoByte ? 1 : 0);
  return {{reinterpret_cast<const uint8_t*>(libnode::contentsOf(string)), size}, isTwoByte};
}

/** Fills `out` with the characters of a joined string, as wide as its type says. It does not collect. */
void copyJoined(v8::Isolate* isolate, libnode::Tagged string, MutableBytes out);

}  // namespace bulkhead::js::clone

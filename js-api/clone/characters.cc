#include "js-api/clone/characters.h"

#include "js-api/clone/scratch.h"

namespace bulkhead::js::clone {

using bulkhead::clone::Text;

Text flatTextOf(v8::Isolate* isolate, v8::Local<v8::String> string) {
  const v8::String::ValueView view(isolate, string);
  if (view.is_one_byte()) return {{view.data8(), view.length()}};
  return {{reinterpret_cast<const uint8_t*>(view.data16()), 2 * size_t{view.length()}}, true};
}

void copyJoined(v8::Isolate* isolate, libnode::Tagged string, MutableBytes out) {
  const bool isTwoByte = libnode::isTwoByte(libnode::typeOf(string));
  const size_t width = isTwoByte ? 2 : 1;
  // From the end, since a string that was built by appending then keeps this list short.
  uint8_t* at = out.data() + out.size();
  Scratch<libnode::Tagged, 16> parts;
  for (parts.push(string); !parts.empty();) {
    libnode::Tagged part = parts.pop();
    for (; libnode::isJoined(libnode::typeOf(part)); part = libnode::contentsOf(part)[1]) {
      parts.push(libnode::contentsOf(part)[0]);
    }
    const Text text = textOf(isolate, part);
    at -= width * text.length();
    if (text.isTwoByte == isTwoByte) {
      std::ranges::copy(text.bytes, at);
      continue;
    }
    for (size_t i = 0; i < text.length(); i++) {
      at[width * i] = text[i];
      if (isTwoByte) at[(2 * i) + 1] = 0;
    }
  }
}

}  // namespace bulkhead::js::clone

#pragma once

#include "js-api/binding.h"

namespace bulkhead::js {

/** Several times faster than V8's own decoder. Empty if the text is malformed, or too long for a string. */
v8::MaybeLocal<v8::String> decodeWellFormedUtf8(v8::Isolate* isolate, std::string_view utf8);

}  // namespace bulkhead::js

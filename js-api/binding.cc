#include "js-api/binding.h"

#include "js-api/libnode/simdutf.h"

namespace bulkhead::js {

std::string toUtf8(v8::Isolate* isolate, Value string) {
  const auto text = string.As<v8::String>();
  std::string utf8;
  // Most text is ASCII, which needs no measuring and no converting.
  if (text->IsOneByte()) {
    const v8::String::ValueView view(isolate, text);
    const std::string_view latin1 = asText({view.data8(), view.length()});
    if (simdutf::validate_ascii(latin1.data(), latin1.size())) return std::string(latin1);
  }
  utf8.resize_and_overwrite(text->Utf8LengthV2(isolate), [&](char* data, size_t size) {
    return text->WriteUtf8V2(isolate, data, size, v8::String::WriteFlags::kReplaceInvalidUtf8);
  });
  return utf8;
}

v8::Local<v8::String> toJs(v8::Isolate* isolate, std::string_view utf8) {
  if (utf8.empty()) return v8::String::Empty(isolate);
  return v8::String::NewFromUtf8(isolate, utf8.data(), v8::NewStringType::kNormal, static_cast<int>(utf8.size()))
      .ToLocalChecked();
}

v8::LocalVector<v8::Value> elementsOf(v8::Isolate* isolate, Value array) {
  v8::LocalVector<v8::Value> elements(isolate);
  if (array->IsUndefined()) return elements;
  const auto list = array.As<v8::Array>();
  for (uint32_t i = 0; i < list->Length(); i++) {
    elements.push_back(list->Get(isolate->GetCurrentContext(), i).ToLocalChecked());
  }
  return elements;
}

MutableBytes contentsOf(Value view) {
  const auto typed = view.As<v8::ArrayBufferView>();
  return {static_cast<uint8_t*>(typed->Buffer()->Data()) + typed->ByteOffset(), typed->ByteLength()};
}

}  // namespace bulkhead::js

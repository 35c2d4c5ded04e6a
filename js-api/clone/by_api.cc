#include "js-api/clone/by_api.h"

#include "js-api/clone/scratch.h"

namespace bulkhead::js::clone {
namespace {

using bulkhead::clone::Text;

/** V8 gets a copy, since it reads a name twice: to hash it, and to keep it. */
v8::MaybeLocal<v8::String> nameOf(v8::Isolate* isolate, Text text) {
  if (text.length() > v8::String::kMaxLength) return {};
  Scratch<uint16_t, 64> copy;
  auto* bytes = reinterpret_cast<uint8_t*>(copy.extend((text.bytes.size() + 1) / 2));
  std::ranges::copy(text.bytes, bytes);
  const auto length = static_cast<int>(text.length());
  return text.isTwoByte ? v8::String::NewFromTwoByte(isolate, copy.begin(), v8::NewStringType::kInternalized, length)
                        : v8::String::NewFromOneByte(isolate, bytes, v8::NewStringType::kInternalized, length);
}

/** Calls `take` with each `width` elements of an array that V8 has made, and stops if that returns false. */
template <uint32_t width>
bool forEach(v8::Local<v8::Context> context, v8::Local<v8::Array> array, auto take) {
  for (uint32_t i = 0; i < array->Length(); i += width) {
    const v8::HandleScope scope(v8::Isolate::GetCurrent());
    std::array<Value, width> parts;
    for (uint32_t j = 0; j < width; j++) {
      if (!array->Get(context, i + j).ToLocal(&parts[j])) return false;
    }
    if (!std::apply(take, parts)) return false;
  }
  return true;
}

}  // namespace

std::u16string copyOf(Text text) {
  std::u16string copy(text.length(), u'\0');
  for (size_t i = 0; i < copy.size(); i++) copy[i] = text[i];
  return copy;
}

bool defineProperties(v8::Local<v8::Context> context, v8::Local<v8::Object> object, std::span<const Key> keys,
                      std::span<const libnode::Tagged> values) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  for (size_t i = 0; i < keys.size(); i++) {
    const v8::HandleScope scope(isolate);
    const auto value = libnode::handleTo<v8::Value>(values[i]);
    v8::Local<v8::String> name;
    const bool isName = keys[i].index == Key::kIsName;
    if (isName && !nameOf(isolate, keys[i].name()).ToLocal(&name)) return false;
    const auto isDefined = isName ? object->CreateDataProperty(context, name, value)
                                  : object->CreateDataProperty(context, keys[i].index, value);
    if (!isDefined.FromMaybe(false)) return false;
  }
  return true;
}

v8::MaybeLocal<v8::Value> makeDictionary(Value prototype, std::span<const Key> keys,
                                         std::span<const libnode::Tagged> values) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  v8::LocalVector<v8::Name> names(isolate, keys.size());
  v8::LocalVector<v8::Value> handles(isolate, keys.size());
  for (size_t i = 0; i < keys.size(); i++) {
    if (!nameOf(isolate, keys[i].name()).ToLocal(&names[i])) return {};
    handles[i] = libnode::handleTo<v8::Value>(values[i]);
  }
  return v8::Object::New(isolate, prototype, names.data(), handles.data(), keys.size());
}

bool copyContents(v8::Local<v8::Context> context, v8::Local<v8::Object> from, v8::Local<v8::Object> to) {
  if (from->IsMap()) {
    return forEach<2>(context, from.As<v8::Map>()->AsArray(),
                      [&](Value key, Value value) { return !to.As<v8::Map>()->Set(context, key, value).IsEmpty(); });
  }
  if (from->IsSet()) {
    return forEach<1>(context, from.As<v8::Set>()->AsArray(),
                      [&](Value member) { return !to.As<v8::Set>()->Add(context, member).IsEmpty(); });
  }
  const auto copyProperty = [&](Value key) {
    Value value;
    if (!from->Get(context, key).ToLocal(&value)) return false;
    const auto isDefined = key->IsName() ? to->CreateDataProperty(context, key.As<v8::Name>(), value)
                                         : to->CreateDataProperty(context, static_cast<uint32_t>(toNumber(key)), value);
    return isDefined.FromMaybe(false);
  };
  v8::Local<v8::Array> keys;
  if (!from->GetOwnPropertyNames(context).ToLocal(&keys) || !forEach<1>(context, keys, copyProperty)) return false;
  if (!from->IsArray()) return true;
  // It may end in holes.
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  return to
      ->Set(context, toJs(isolate, "length"), v8::Integer::NewFromUnsigned(isolate, from.As<v8::Array>()->Length()))
      .FromMaybe(false);
}

}  // namespace bulkhead::js::clone

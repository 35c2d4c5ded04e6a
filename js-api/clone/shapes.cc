#include "js-api/clone/shapes.h"

#include <algorithm>

namespace bulkhead::js::clone {
namespace {

constexpr size_t kMaxShapes = 4096;
/** An object with more keys is used as a dictionary, and so is a shape with more followers. */
constexpr size_t kMaxKeys = 64;
constexpr size_t kMaxFollowers = 128;
constexpr size_t kMaxKeyBytes = 64;

/** A template takes only distinct ASCII names that are not indices. */
bool fitsTemplate(const Shapes::Shape& shape, std::string_view key) {
  if (key.empty() || (key[0] >= '0' && key[0] <= '9')) return false;
  for (const Shapes::Shape* earlier = &shape; earlier != nullptr; earlier = earlier->parent) {
    if (earlier->key == key) return false;
  }
  return std::ranges::all_of(key, [](unsigned char c) { return c < 0x80; });
}

}  // namespace

Shapes::Shape* Shapes::find(Shape& shape, std::string_view key) {
  if (const auto known = shape.next.find(key); known != shape.next.end()) return known->second;
  const bool full = shapes_.size() == kMaxShapes || shape.keyCount == kMaxKeys || shape.next.size() == kMaxFollowers;
  if (full || key.size() > kMaxKeyBytes) return nullptr;
  // The original may lie in shared memory.
  std::string copy(key);
  if (shape.next.contains(copy) || !fitsTemplate(shape, copy)) return nullptr;
  Shape& added = shapes_.emplace_back(&shape, std::move(copy), shape.keyCount + 1);
  shape.next.emplace(added.key, &added);
  return &added;
}

v8::Local<v8::Object> Shapes::instantiate(v8::Isolate* isolate, v8::Local<v8::Context> context, Shape& shape,
                                          std::span<Value> values) {
  if (values.empty()) return v8::Object::New(isolate);
  if (shape.objects.IsEmpty()) {
    std::vector<std::string_view> keys(shape.keyCount);
    for (const Shape* last = &shape; last->parent != nullptr; last = last->parent) keys[last->keyCount - 1] = last->key;
    shape.objects.Reset(isolate, v8::DictionaryTemplate::New(isolate, {keys.data(), keys.size()}));
  }
  // A MaybeLocal is a Local that may be empty, and nothing more.
  static_assert(sizeof(v8::MaybeLocal<v8::Value>) == sizeof(Value));
  return shape.objects.Get(isolate)->NewInstance(
      context, {reinterpret_cast<v8::MaybeLocal<v8::Value>*>(values.data()), values.size()});
}

}  // namespace bulkhead::js::clone

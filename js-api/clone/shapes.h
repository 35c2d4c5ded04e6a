#pragma once

#include <deque>
#include <string>
#include <unordered_map>

#include "js-api/binding.h"

namespace bulkhead::js::clone {

/** The lists of keys that the objects in messages have had, as a tree with one key on each edge. */
class Shapes {
 public:
  struct Shape {
    const Shape* parent = nullptr;
    std::string key{};
    size_t keyCount = 0;
    /** The next key is nearly always the one that came here last time. */
    Shape* lastNext = nullptr;
    std::unordered_map<std::string_view, Shape*> next{};
    v8::Global<v8::DictionaryTemplate> objects{};
  };

  Shape& root() { return root_; }

  /** Null for a key that V8 must handle itself, and once there are too many shapes to keep. */
  Shape* extend(Shape& shape, std::string_view key) {
    if (shape.lastNext == nullptr || shape.lastNext->key != key) shape.lastNext = find(shape, key);
    return shape.lastNext;
  }

  /** A plain object with the shape's keys and these values. */
  static v8::Local<v8::Object> instantiate(v8::Isolate* isolate, v8::Local<v8::Context> context, Shape& shape,
                                           std::span<Value> values);

  /** A context that gets few and small messages is better off without any of this. */
  bool isWorthUsingFor(size_t cloneBytes) { return (bytesSeen_ += cloneBytes + 64) > 4 * kKiB; }

 private:
  Shape* find(Shape& shape, std::string_view key);

  Shape root_;
  /** Never shrinks, because V8 keeps each template's map for good. */
  std::deque<Shape> shapes_;
  size_t bytesSeen_ = 0;
};

}  // namespace bulkhead::js::clone

#pragma once

#include <optional>

#include "js-api/trace/places.h"

namespace bulkhead::js {

/**
 * Follows the callbacks of promises into the microtask queue and out of it. V8 shows neither that queue nor a promise's
 * callbacks. Its hook tells when a promise is made and from which, when it is resolved, and when a microtask runs for
 * it. Each `then` and `await` makes a promise for its result, and that stands for the callback here.
 */
class Reactions {
 public:
  Reactions(v8::Isolate* isolate, Recorder& recorder);

  void onHook(v8::PromiseHookType type, v8::Local<v8::Promise> promise, Value parent);
  /** The next promise to be made is the result of this call of `then`. */
  void expectThen(v8::Local<v8::Promise> promise, Value onFulfilled, Value onRejected);
  /** V8 tells of a resolution before it has any effect. This looks at that, and must precede the next record. */
  void catchUp();

 private:
  /** What a promise keeps, under private symbols. */
  enum Field : uint8_t { kLastReaction, kEarlierReaction, kCaller, kOnFulfilled, kOnRejected, kWait, kFieldCount };

  struct Reaction {
    v8::Global<v8::Promise> parent;
    Places::Id caller = 0;
    Places::Id onFulfilled = 0;
    Places::Id onRejected = 0;
  };

  void onInit(v8::Local<v8::Promise> promise, Value parent);
  void onResolve(v8::Local<v8::Promise> promise);
  Value get(v8::Local<v8::Promise> promise, Field field) const;
  uint32_t numberAt(v8::Local<v8::Promise> promise, Field field) const;
  void set(v8::Local<v8::Promise> promise, Field field, Value value) const;
  void setNumber(v8::Local<v8::Promise> promise, Field field, uint32_t number) const;

  v8::Isolate* isolate_;
  Recorder& recorder_;
  std::array<v8::Global<v8::Private>, kFieldCount> fields_;
  std::optional<Reaction> expected_;
  /** The parent of the latest reaction, until a microtask runs. */
  v8::Global<v8::Promise> latestParent_;
  v8::Global<v8::Promise> resolved_;
  int64_t resolvedAt_ = 0;
};

}  // namespace bulkhead::js

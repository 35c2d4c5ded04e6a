#include "js-api/trace/reactions.h"

#include <ranges>

#include "js-api/trace/recorder.h"

namespace bulkhead::js {

using ipc::Phase;

Reactions::Reactions(v8::Isolate* isolate, Recorder& recorder) : isolate_(isolate), recorder_(recorder) {
  for (auto& field : fields_) field.Reset(isolate, v8::Private::New(isolate));
}

void Reactions::onHook(v8::PromiseHookType type, v8::Local<v8::Promise> promise, Value parent) {
  const v8::HandleScope scope(isolate_);
  catchUp();
  switch (type) {
    case v8::PromiseHookType::kInit:
      return onInit(promise, parent);
    case v8::PromiseHookType::kResolve:
      return onResolve(promise);
    case v8::PromiseHookType::kBefore:
      latestParent_.Reset();
      return recorder_.enter(Phase::kMicrotask, numberAt(promise, kWait));
    case v8::PromiseHookType::kAfter:
      return recorder_.leave();
  }
}

void Reactions::expectThen(v8::Local<v8::Promise> promise, Value onFulfilled, Value onRejected) {
  Places& places = recorder_.places();
  // Our own `then` is on top.
  const Places::Id caller = places.ofFrame(1);
  const auto placeOf = [&](Value callback) {
    const Places::Id place = places.ofFunction(callback);
    return place != 0 ? place : caller;
  };
  expected_ = {{isolate_, promise}, caller, placeOf(onFulfilled), placeOf(onRejected)};
}

void Reactions::onInit(v8::Local<v8::Promise> promise, Value parent) {
  auto reaction = std::exchange(expected_, std::nullopt);
  if (!reaction) {
    if (!parent->IsPromise()) return;
    const Places::Id await = recorder_.places().ofFrame(0);
    reaction = {{isolate_, parent.As<v8::Promise>()}, await, await, await};
  }
  const auto awaited = reaction->parent.Get(isolate_);
  if (awaited->State() != v8::Promise::kPending) {
    const Places::Id callback =
        awaited->State() == v8::Promise::kFulfilled ? reaction->onFulfilled : reaction->onRejected;
    return setNumber(promise, kWait,
                     recorder_.queue(Phase::kMicrotask, {.callback = callback, .caller = reaction->caller}));
  }
  setNumber(promise, kCaller, reaction->caller);
  setNumber(promise, kOnFulfilled, reaction->onFulfilled);
  setNumber(promise, kOnRejected, reaction->onRejected);
  set(promise, kEarlierReaction, get(awaited, kLastReaction));
  set(awaited, kLastReaction, promise);
  latestParent_ = std::move(reaction->parent);
}

void Reactions::onResolve(v8::Local<v8::Promise> promise) {
  // To await a value that is no promise, V8 wraps it in one, and names the async function's own as its parent.
  if (const auto parent = latestParent_.Get(isolate_); !parent.IsEmpty() && get(parent, kLastReaction) == promise) {
    set(parent, kLastReaction, get(promise, kEarlierReaction));
  }
  resolved_.Reset(isolate_, promise);
  resolvedAt_ = recorder_.stamp().time;
}

void Reactions::catchUp() {
  if (resolved_.IsEmpty()) return;
  const v8::HandleScope scope(isolate_);
  const auto promise = resolved_.Get(isolate_);
  resolved_.Reset();
  if (promise->State() == v8::Promise::kPending) {
    // It was resolved with another, whose `then` a microtask will call.
    return setNumber(promise, kWait,
                     recorder_.queue(Phase::kMicrotask, {.stamp = {.time = resolvedAt_, .tab = 0, .context = 0}}));
  }
  v8::LocalVector<v8::Promise> reactions(isolate_);
  for (Value next = get(promise, kLastReaction); next->IsPromise(); next = get(reactions.back(), kEarlierReaction)) {
    reactions.push_back(next.As<v8::Promise>());
  }
  if (reactions.empty()) return;
  set(promise, kLastReaction, v8::Undefined(isolate_));
  const Field callback = promise->State() == v8::Promise::kFulfilled ? kOnFulfilled : kOnRejected;
  for (const auto reaction : std::views::reverse(reactions)) {
    set(reaction, kEarlierReaction, v8::Undefined(isolate_));
    setNumber(reaction, kWait,
              recorder_.queue(Phase::kMicrotask, {.flags = ipc::TraceRecord::kSettled,
                                                  .callback = numberAt(reaction, callback),
                                                  .caller = numberAt(reaction, kCaller),
                                                  .stamp = {.time = resolvedAt_, .tab = 0, .context = 0}}));
  }
}

Value Reactions::get(v8::Local<v8::Promise> promise, Field field) const {
  const auto value = promise->GetPrivate(isolate_->GetCurrentContext(), fields_[field].Get(isolate_));
  return value.FromMaybe(Value(v8::Undefined(isolate_)));
}

uint32_t Reactions::numberAt(v8::Local<v8::Promise> promise, Field field) const {
  const Value value = get(promise, field);
  return value->IsUint32() ? toIndex(value) : 0;
}

void Reactions::set(v8::Local<v8::Promise> promise, Field field, Value value) const {
  std::ignore = promise->SetPrivate(isolate_->GetCurrentContext(), fields_[field].Get(isolate_), value);
}

void Reactions::setNumber(v8::Local<v8::Promise> promise, Field field, uint32_t number) const {
  if (number != 0) set(promise, field, v8::Integer::NewFromUnsigned(isolate_, number));
}

}  // namespace bulkhead::js

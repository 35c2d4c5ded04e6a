#include "js-api/libnode/microtask_shelf.h"

#include <v8-isolate.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace bulkhead::libnode {
namespace {

using v8::internal::Address;

/** What follows the virtual table in `MicrotaskQueue` of V8's src/execution/microtask-queue.h. */
struct Ring {
  intptr_t size;
  intptr_t capacity;
  intptr_t start;
  Address* tasks;
};

Ring& ringOf(v8::MicrotaskQueue* queue) { return *reinterpret_cast<Ring*>(reinterpret_cast<Address*>(queue) + 1); }

/** It is the field after the map, and a handle is the address of a slot. */
v8::Local<v8::Data> dataOf(Address task) {
  return std::bit_cast<v8::Local<v8::Data>>(task - v8::internal::kHeapObjectTag + sizeof(Address));
}

void moveInto(Ring& into, Ring& from, const MicrotaskShelf::Filter& keeps) {
  for (intptr_t i = 0; i < from.size; i++) {
    const Address task = from.tasks[(from.start + i) % from.capacity];
    if (keeps(dataOf(task))) into.tasks[into.size++] = task;
  }
  delete[] std::exchange(from, {}).tasks;
}

}  // namespace

bool hasMicrotasks(v8::MicrotaskQueue* queue) { return ringOf(queue).size != 0; }

void MicrotaskShelf::takeAll(v8::Local<v8::Context> context) {
  if (!shelf_) shelf_ = v8::MicrotaskQueue::New(v8::Isolate::GetCurrent(), v8::MicrotasksPolicy::kExplicit);
  std::swap(ringOf(shelf_.get()), ringOf(context->GetMicrotaskQueue()));
}

void MicrotaskShelf::putBack(v8::Local<v8::Context> context, const Filter& keepsShelved, const Filter& keepsNewer) {
  constexpr size_t kSmallestRing = 8;
  Ring& shelved = ringOf(shelf_.get());
  Ring& queue = ringOf(context->GetMicrotaskQueue());
  const size_t capacity = std::bit_ceil(std::max<size_t>(shelved.size + queue.size, kSmallestRing));
  Ring merged{.size = 0, .capacity = static_cast<intptr_t>(capacity), .start = 0, .tasks = new Address[capacity]};
  moveInto(merged, shelved, keepsShelved);
  moveInto(merged, queue, keepsNewer);
  queue = merged;
}

}  // namespace bulkhead::libnode

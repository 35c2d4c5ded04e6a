#pragma once

#include <v8-context.h>
#include <v8-microtask-queue.h>

#include <functional>
#include <memory>

namespace bulkhead::libnode {

/** V8 would enter JavaScript to find that out. */
bool hasMicrotasks(v8::MicrotaskQueue* queue);

/**
 * Keeps a context's microtasks through a termination, for which V8 throws away all that are queued. They wait in a
 * queue that never runs, where the collector still finds them. This knows the layout of a queue and of a microtask.
 */
class MicrotaskShelf {
 public:
  /** Gets a microtask's continuation-preserved embedder data, and must not allocate in the heap. */
  using Filter = std::function<bool(v8::Local<v8::Data> data)>;

  /** Runs no script, so an interrupt may do this. */
  void takeAll(v8::Local<v8::Context> context);
  /** Puts them back, ahead of those that have been queued since. Each filter says which of its own to keep. */
  void putBack(v8::Local<v8::Context> context, const Filter& keepsShelved, const Filter& keepsNewer);

 private:
  std::unique_ptr<v8::MicrotaskQueue> shelf_;
};

}  // namespace bulkhead::libnode

#pragma once

#include <v8-isolate.h>

namespace bulkhead {

/**
 * V8 allocates straight in the old generation at those places in the code whose objects have all survived so far. It
 * mostly learns that while a program builds its data. If the same code then makes short-lived objects, each of them
 * waits for a full collection, which costs several times the time and memory. V8 starts afresh only when such a
 * collection leaves less than a tenth of the heap, and under a limit the garbage never gets that far. This has it start
 * afresh sooner.
 */
class Pretenuring {
 public:
  explicit Pretenuring(v8::Isolate* isolate) : isolate_(isolate) {}

  void beforeCollection() { oldBytesBefore_ = oldBytes(); }
  void afterCollection();

 private:
  size_t oldBytes() const;

  v8::Isolate* isolate_;
  size_t oldBytesBefore_ = 0;
  /** How many collections have found much of the old generation dead. */
  unsigned wasteful_ = 0;
};

}  // namespace bulkhead

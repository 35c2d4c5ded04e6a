#pragma once

#include "js-api/realm.h"

namespace bulkhead {

/** The part of the process's stack that scripts may use. It lies below the frame in which this is made. */
class Stack {
 public:
  /** Makes a system call that the seal forbids. */
  Stack();

  /** The supervisor has raised RLIMIT_STACK to match. */
  void resize(js::Realm& realm, size_t bytes);

  /** Frees the pages that deeper calls than the present one have left, unless there can be only few. */
  void trim() const;

 private:
  /** The lowest address that V8 may use, if it gets `wanted` bytes and the native code below it has room too. */
  uintptr_t endFor(size_t wanted) const;

  uintptr_t top_;
  size_t hardLimit_;
  size_t bytes_ = 0;
};

}  // namespace bulkhead

#pragma once

#include <uv.h>
#include <v8-isolate.h>

#include "ipc/base/system.h"

// Gets the supervisor's request signal to a context wherever it is, without a second thread.
//
// V8's RequestInterrupt takes a lock and allocates, so a signal handler may call it only if the code
// that it interrupted holds no lock. Compiled JavaScript, WebAssembly and a few libraries never do. Anywhere else the
// handler sets a short timer, and tries again.
namespace bulkhead::interrupts {

/** Once, in the zygote. */
void install(v8::Isolate* isolate);

struct Recipient {
  /** Whether anything is left that needs the script to be interrupted. Must be signal-safe. */
  bool (*isWanted)(void* data);
  v8::InterruptCallback serve;
  void* data;
  /** Wakes a sleeping event loop. */
  uv_async_t* wake;
};

/** In a context. */
void aimAt(const Recipient& recipient);

/** Asks `isWanted` this often, without a request signal. Zero ends that. */
void repeat(Duration period);
/** In a template, before its recipient goes. */
void standDown();

/** For a signal's handler, with its last argument: whether it may call the few functions of V8's that take a lock. */
bool holdsNoLock(const void* interrupted);

}  // namespace bulkhead::interrupts

#pragma once

#include <napi.h>
#include <uv.h>

#include "clients/cpp/core/core.h"

namespace bulkhead::addon {

/** Drives a runtime from Node's event loop, which it keeps alive only while an operation is pending. */
class Loop {
 public:
  Loop(Napi::Env env, std::shared_ptr<core::Runtime> runtime);
  Loop(const Loop&) = delete;
  ~Loop() { release(); }

  /** Null after `release`. */
  const std::shared_ptr<core::Runtime>& runtime() const { return runtime_; }

  /** To be called after starting an operation that does not block. */
  void keepAlive();

  /** Calls what is still pending on a runtime that has been closed. */
  void drain();

  /** Lets go of the runtime and its descriptors. */
  void release();

 private:
  /** Outlives its loop, until libuv has closed it. */
  struct Watcher {
    uv_poll_t poll;
    Loop* loop;
    napi_async_cleanup_hook_handle cleanup;
  };

  void onReadable();

  Napi::Env env_;
  Napi::AsyncContext context_;
  std::shared_ptr<core::Runtime> runtime_;
  Watcher* watcher_;
};

}  // namespace bulkhead::addon

#pragma once

#include <uv.h>

#include <memory>

namespace bulkhead::js {

/** Closes a libuv handle, and frees it once libuv has let go. */
struct CloseUvHandle {
  template <typename T>
  void operator()(T* handle) const {
    uv_close(reinterpret_cast<uv_handle_t*>(handle), [](uv_handle_t* closed) { delete reinterpret_cast<T*>(closed); });
  }
};

template <typename T>
using UvHandle = std::unique_ptr<T, CloseUvHandle>;

}  // namespace bulkhead::js

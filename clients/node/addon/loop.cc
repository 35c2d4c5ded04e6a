#include "clients/node/addon/loop.h"

namespace bulkhead::addon {
namespace {

uv_handle_t* asHandle(uv_poll_t& poll) { return reinterpret_cast<uv_handle_t*>(&poll); }

}  // namespace

Loop::Loop(Napi::Env env, std::shared_ptr<core::Runtime> runtime)
    : env_(env), context_(env, "BULKHEAD"), runtime_(std::move(runtime)), watcher_(new Watcher{{}, this, nullptr}) {
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(env, &loop);
  uv_poll_init(loop, &watcher_->poll, runtime_->descriptor());
  watcher_->poll.data = watcher_;
  uv_poll_start(&watcher_->poll, UV_READABLE,
                [](uv_poll_t* poll, int, int) { static_cast<Watcher*>(poll->data)->loop->onReadable(); });
  uv_unref(asHandle(watcher_->poll));
  // A worker thread that ends must leave no handle open.
  const auto onCleanup = [](napi_async_cleanup_hook_handle, void* watcher) {
    if (Loop* owner = static_cast<Watcher*>(watcher)->loop) owner->release();
  };
  napi_add_async_cleanup_hook(env, onCleanup, watcher_, &watcher_->cleanup);
}

void Loop::keepAlive() { uv_ref(asHandle(watcher_->poll)); }

void Loop::onReadable() {
  const Napi::HandleScope handles(env_);
  do {
    // Its end runs the microtasks, which may make the next call.
    const Napi::CallbackScope scope(env_, context_);
    runtime_->poll();
  } while (runtime_->spin());
  if (!runtime_->isPending()) uv_unref(asHandle(watcher_->poll));
}

void Loop::drain() {
  while (runtime_ && runtime_->isPending()) runtime_->poll();
}

void Loop::release() {
  if (!runtime_) return;
  watcher_->loop = nullptr;
  uv_close(asHandle(watcher_->poll), [](uv_handle_t* handle) {
    const std::unique_ptr<Watcher> watcher(static_cast<Watcher*>(handle->data));
    napi_remove_async_cleanup_hook(watcher->cleanup);
  });
  runtime_.reset();
}

}  // namespace bulkhead::addon

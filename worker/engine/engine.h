#pragma once

#include <memory>

#include "js-api/realm.h"
#include "worker/engine/allocators.h"
#include "worker/engine/platform.h"
#include "worker/engine/stack.h"

namespace bulkhead {

/** An `Engine::Start` for the web kind of context, from its snapshot. */
std::unique_ptr<js::Realm> startWeb(Platform& platform, v8::Isolate::CreateParams params);

/** V8, with its one isolate and context entered. It lasts as long as the process. */
class Engine {
 public:
  /** Starts V8, and makes the isolate with those parameters. */
  using Start = std::unique_ptr<js::Realm> (*)(Platform& platform, v8::Isolate::CreateParams params);

  explicit Engine(Start start = startWeb);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  js::Realm& realm() { return *realm_; }
  v8::Isolate* isolate() { return realm_->isolate(); }
  BufferAllocator& buffers() { return buffers_; }

  MemoryMeter meter;
  Stack stack;

 private:
  PageAllocator pages_{meter};
  BufferAllocator buffers_{meter};

 public:
  Platform platform{&pages_};

 private:
  std::unique_ptr<js::Realm> realm_;
};

}  // namespace bulkhead

#pragma once

#include <memory>

#include "js-api/realm.h"
#include "worker/engine/allocators.h"
#include "worker/engine/platform.h"

namespace bulkhead {

/** V8, started from the snapshot, with its one isolate and context entered. It lasts as long as the process. */
class Engine {
 public:
  Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  js::Realm& realm() { return *realm_; }
  v8::Isolate* isolate() { return realm_->isolate(); }

  MemoryMeter meter;

 private:
  PageAllocator pages_{meter};
  BufferAllocator buffers_{meter};

 public:
  Platform platform{&pages_};

 private:
  std::unique_ptr<js::Realm> realm_;
};

}  // namespace bulkhead

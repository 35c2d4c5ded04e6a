#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "js-api/binding.h"
#include "js-api/clone/spare_memory.h"

namespace bulkhead::ipc {
class SharedMemory;
}

namespace bulkhead::js {

class Realm;

/**
 * The buffers whose memory is ours rather than V8's, because other contexts see it or may come to:
 * every SharedArrayBuffer, and each large ArrayBuffer that has been transferred. Methods that need
 * the supervisor throw std::runtime_error if it has no memory or descriptor to give.
 */
class Buffers {
 public:
  using Memory = std::shared_ptr<ipc::SharedMemory>;

  explicit Buffers(Realm& realm) : realm_(realm) {}

  /** A small one's pages are private until it is first shared. */
  v8::Local<v8::SharedArrayBuffer> createShared(size_t length);

  /** Whether `data` is the start of one of these buffers. */
  bool owns(const void* data) const { return blocks_.contains(data); }

  /** The memory of the buffer that starts at `data`, or null if it is still private or not ours. */
  Memory find(const void* data) const;

  /** The same, but makes the private pages of a SharedArrayBuffer shared. */
  Memory share(const void* data);

  /** The memory in which `buffer` can move: its own if it has moved before, or else a copy. */
  Memory prepareTransfer(v8::Local<v8::ArrayBuffer> buffer);

  v8::Local<v8::ArrayBuffer> adopt(const Memory& memory, size_t length);
  v8::Local<v8::SharedArrayBuffer> adoptShared(const Memory& memory, size_t length);

  /** Buffers that were sent away stay mapped for a while, since they often come back. `spare` stays as long. */
  bool hasRecent() const { return !recent_.empty() || spare.hasAny(); }
  void dropRecent() {
    recent_.clear();
    spare = {};
  }

  clone::SpareMemory spare;

 private:
  struct Block;

  std::shared_ptr<Block> blockOf(const Memory& memory, size_t length);
  template <typename Buffer>
  v8::Local<Buffer> wrap(std::shared_ptr<Block> block, size_t length);
  template <typename Allocate>
  Memory retryAfterCollecting(Allocate allocate);

  Realm& realm_;
  std::unordered_map<const void*, std::weak_ptr<Block>> blocks_;
  std::vector<Memory> recent_;
};

/** The memory of a SharedArrayBuffer ends with this many bytes of ours. */
constexpr size_t kSharedTrailerBytes = 8;

}  // namespace bulkhead::js

#include "js-api/clone/buffers.h"

#include "ipc/base/architecture.h"
#include "ipc/ports/shared_memory.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

constexpr size_t kRecentBuffers = 8;
/** This is shared from the start, since sharing it later would take room for a second copy. */
constexpr size_t kLargeSharedBuffer = 2 * kMiB;

}  // namespace

/** The pages behind one or more buffers. */
struct Buffers::Block {
  Block(Buffers& owner, void* data) : owner(owner), data(data) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    owner.blocks_.erase(data);
    owner.realm_.surroundings().refund(privatePages.bytes().size());
  }

  Buffers& owner;
  void* data;
  /** One of these two holds the mapping. */
  ipc::Mapping privatePages;
  Memory memory;
};

template <typename Buffer>
v8::Local<Buffer> Buffers::wrap(std::shared_ptr<Block> block, size_t length) {
  void* data = block->data;
  blocks_[data] = block;
  const auto release = [](void* /*data*/, size_t /*length*/, void* holder) {
    delete static_cast<std::shared_ptr<Block>*>(holder);
  };
  return Buffer::New(realm_.isolate(),
                     Buffer::NewBackingStore(data, length, release, new std::shared_ptr(std::move(block))));
}

template <typename Allocate>
Buffers::Memory Buffers::retryAfterCollecting(Allocate allocate) {
  try {
    return allocate();
  } catch (const std::runtime_error&) {
    // Dead buffers hold descriptors, which V8 knows nothing about.
    realm_.surroundings().collectGarbage();
    return allocate();
  }
}

v8::Local<v8::SharedArrayBuffer> Buffers::createShared(size_t length) {
  const size_t size = roundUp(length + kSharedTrailerBytes, kPageBytes);
  if (size >= kLargeSharedBuffer) {
    const Memory memory = retryAfterCollecting([&] { return realm_.surroundings().sharedMemory().allocate(size, {}); });
    return adoptShared(memory, length);
  }
  realm_.surroundings().charge(size);
  ipc::Mapping pages;
  try {
    pages = ipc::Mapping::anonymous(size);
  } catch (const std::system_error&) {
    realm_.surroundings().refund(size);
    throw;
  }
  auto block = std::make_shared<Block>(*this, pages.bytes().data());
  block->privatePages = std::move(pages);
  return wrap<v8::SharedArrayBuffer>(std::move(block), length);
}

Buffers::Memory Buffers::find(const void* data) const {
  const auto found = blocks_.find(data);
  return found != blocks_.end() ? found->second.lock()->memory : nullptr;
}

Buffers::Memory Buffers::share(const void* data) {
  const auto block = blocks_.at(data).lock();
  if (block->memory) return block->memory;
  // The shared pages take the place of the private ones, so the budget need not hold both.
  const size_t size = block->privatePages.bytes().size();
  Surroundings& surroundings = realm_.surroundings();
  surroundings.refund(size);
  try {
    block->memory = retryAfterCollecting([&] { return surroundings.sharedMemory().share(block->privatePages); });
  } catch (const std::runtime_error&) {
    surroundings.charge(size);
    throw;
  }
  return block->memory;
}

Buffers::Memory Buffers::prepareTransfer(v8::Local<v8::ArrayBuffer> buffer) {
  Memory memory = find(buffer->Data());
  if (!memory) {
    const Bytes contents(static_cast<const uint8_t*>(buffer->Data()), buffer->ByteLength());
    return retryAfterCollecting(
        [&] { return realm_.surroundings().sharedMemory().allocate(contents.size(), contents); });
  }
  std::erase(recent_, memory);
  if (recent_.size() == kRecentBuffers) recent_.erase(recent_.begin());
  recent_.push_back(memory);
  return memory;
}

std::shared_ptr<Buffers::Block> Buffers::blockOf(const Memory& memory, size_t length) {
  if (length > memory->size()) throw std::runtime_error("a buffer is longer than its memory");
  void* data = memory->bytes().data();
  if (const auto known = blocks_.find(data); known != blocks_.end()) return known->second.lock();
  auto block = std::make_shared<Block>(*this, data);
  block->memory = memory;
  return block;
}

v8::Local<v8::ArrayBuffer> Buffers::adopt(const Memory& memory, size_t length) {
  std::erase(recent_, memory);
  return wrap<v8::ArrayBuffer>(blockOf(memory, length), length);
}

v8::Local<v8::SharedArrayBuffer> Buffers::adoptShared(const Memory& memory, size_t length) {
  if (memory->size() % kPageBytes != 0) throw std::runtime_error("shared memory is not whole pages");
  return wrap<v8::SharedArrayBuffer>(blockOf(memory, length), length);
}

}  // namespace bulkhead::js

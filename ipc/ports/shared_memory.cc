#include "ipc/ports/shared_memory.h"

#include <unistd.h>

#include <stdexcept>

#include "ipc/base/system.h"

namespace bulkhead::ipc {

SharedMemory::~SharedMemory() {
  table_.held_.erase(id_);
  table_.dropped_.push_back(id_);
}

MutableBytes SharedMemory::bytes() {
  if (mapping_.bytes().empty()) table_.map(*this);
  return mapping_.bytes();
}

void SharedMemory::describe(wire::Memory::Builder memory) const {
  memory.setId(id_);
  memory.setBytes(size_);
}

MemoryRef MemoryTable::allocate(size_t size, const Parts& contents) { return create(size, contents).memory; }

MemoryRef MemoryTable::share(Mapping& pages) {
  const auto [memory, fd] = create(pages.bytes().size(), Bytes(pages.bytes()));
  pages.replaceWith(fd);
  memory->mapping_ = std::move(pages);
  return memory;
}

MemoryRef MemoryTable::openLane(PortId port, size_t size) {
  makeRoom_(size);
  auto request = link_.supervisor().openLaneRequest(sizeHint());
  request.setPort(port);
  request.setBytes(size);
  const auto [memory, fd] = receive(kj::mv(request));
  memory->mapping_ = Mapping::shared(fd, size);
  return memory;
}

MemoryRef MemoryTable::adopt(wire::Memory::Reader memory) {
  auto& held = held_[memory.getId()];
  if (auto known = held.lock()) {
    dropped_.push_back(memory.getId());
    return known;
  }
  auto fresh = std::make_shared<SharedMemory>(*this, memory.getId(), memory.getBytes());
  held = fresh;
  return fresh;
}

MemoryTable::Opened MemoryTable::create(size_t size, const Parts& contents) {
  if (size > kMaxMemoryBytes) throw std::runtime_error("it is larger than 64 GB");
  makeRoom_(size);
  auto request = link_.supervisor().allocateRequest(sizeHint());
  request.setBytes(size);
  Opened opened = receive(kj::mv(request));
  // Several times as fast as faulting the pages in one by one through a mapping.
  off_t offset = 0;
  contents.forEach([&](Bytes rest) {
    while (!rest.empty()) {
      const ssize_t written = checked(pwrite(opened.fd, rest.data(), rest.size(), offset), "pwrite");
      rest = rest.subspan(written);
      offset += written;
    }
  });
  return opened;
}

void MemoryTable::map(SharedMemory& memory) {
  auto request = link_.supervisor().openRequest(sizeHint());
  request.setMemory(memory.id_);
  memory.mapping_ = Mapping::shared(receive(kj::mv(request)).fd, memory.size_);
}

template <typename Request>
MemoryTable::Opened MemoryTable::receive(Request request) {
  auto [answer, descriptors] = link_.callForDescriptors(kj::mv(request));
  if (answer.hasError()) throw std::runtime_error(toString(answer.getError()));
  MemoryRef memory = adopt(answer.getMemory());
  if (descriptors.size() != (answer.getHasDoorbell() ? 2 : 1)) throw std::runtime_error("out of descriptors");
  if (answer.getHasDoorbell()) memory->doorbell_ = kj::mv(descriptors[1]);
  return {.memory = std::move(memory), .fd = kj::mv(descriptors[0])};
}

}  // namespace bulkhead::ipc

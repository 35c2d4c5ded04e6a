#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "ipc/base/mapping.h"
#include "ipc/base/parts.h"
#include "ipc/context/link.h"

namespace bulkhead::ipc {

class MemoryTable;

/** A context's hold on memory that the supervisor made and charges for. */
class SharedMemory {
 public:
  SharedMemory(MemoryTable& table, MemoryId id, size_t size) : table_(table), id_(id), size_(size) {}
  ~SharedMemory();
  KJ_DISALLOW_COPY_AND_MOVE(SharedMemory);

  /** Maps the memory on first use, which takes a call. Throws std::runtime_error. */
  MutableBytes bytes();

  /** A lane's eventfd, once `bytes` has been called. */
  int doorbell() const { return doorbell_; }

  size_t size() const { return size_; }
  MemoryId id() const { return id_; }
  void describe(wire::Memory::Builder memory) const;

 private:
  friend class MemoryTable;

  MemoryTable& table_;
  MemoryId id_;
  size_t size_;
  Mapping mapping_;
  kj::AutoCloseFd doorbell_;
};

using MemoryRef = std::shared_ptr<SharedMemory>;

/** The shared memory that one context holds. What allocates throws std::runtime_error. */
class MemoryTable {
 public:
  /** Called before each allocation, to collect garbage if the budget is short. */
  using MakeRoom = std::function<void(size_t bytes)>;

  MemoryTable(Link& link, MakeRoom makeRoom) : link_(link), makeRoom_(std::move(makeRoom)) {}

  /** Also for memory that the supervisor will measure rather than give. */
  void makeRoom(size_t bytes) { makeRoom_(bytes); }

  /** New memory that starts with `contents`, which is copied without mapping anything. */
  MemoryRef allocate(size_t size, const Parts& contents);

  /** Turns private pages into shared ones, at the same address. Takes `pages` only if it succeeds. */
  MemoryRef share(Mapping& pages);

  MemoryRef openLane(PortId port, size_t size);

  /** Takes a hold that came in a message. The same id gives the same object. */
  MemoryRef adopt(wire::Memory::Reader memory);

  /** Holds that were dropped, for the caller to send: destructors run where no call can be made. */
  std::vector<MemoryId>& dropped() { return dropped_; }

 private:
  friend class SharedMemory;

  struct Opened {
    MemoryRef memory;
    kj::AutoCloseFd fd;
  };

  Opened create(size_t size, const Parts& contents);
  void map(SharedMemory& memory);
  template <typename Request>
  Opened receive(Request request);

  Link& link_;
  MakeRoom makeRoom_;
  std::unordered_map<MemoryId, std::weak_ptr<SharedMemory>> held_;
  std::vector<MemoryId> dropped_;
};

}  // namespace bulkhead::ipc

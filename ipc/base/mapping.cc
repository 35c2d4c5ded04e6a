#include "ipc/base/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "ipc/base/architecture.h"
#include "ipc/base/system.h"

namespace bulkhead::ipc {
namespace {

MutableBytes map(void* address, size_t bytes, int flags, int fd) {
  void* start = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
  checked(start == MAP_FAILED ? -1 : 0, "mmap");
  return {static_cast<uint8_t*>(start), bytes};
}

}  // namespace

kj::AutoCloseFd createMemory(const char* name, size_t bytes, Shrinking shrinking) {
  kj::AutoCloseFd fd(checked(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
  checked(ftruncate(fd, static_cast<off_t>(bytes)), "ftruncate");
  // Only the supervisor can shrink it, which is how it takes memory back: no context may truncate.
  const int seals = F_SEAL_GROW | F_SEAL_SEAL | (shrinking == Shrinking::kForbidden ? F_SEAL_SHRINK : 0);
  checked(fcntl(fd, F_ADD_SEALS, seals), "F_ADD_SEALS");
  return fd;
}

void populate(MutableBytes memory) {
  /** MADV_POPULATE_WRITE, from Linux 5.14. */
  constexpr int kPopulateForWriting = 23;
  const auto address = reinterpret_cast<uintptr_t>(memory.data());
  memory = memory.subspan(std::min(roundUp(address, kPageBytes) - address, memory.size()));
  madvise(memory.data(), memory.size() / kPageBytes * kPageBytes, kPopulateForWriting);
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Mapping Mapping::shared(int fd, size_t bytes) { return Mapping(map(nullptr, bytes, MAP_SHARED, fd)); }

Mapping Mapping::anonymous(size_t bytes) { return Mapping(map(nullptr, bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1)); }

void Mapping::replaceWith(int fd) { bytes_ = map(bytes_.data(), bytes_.size(), MAP_SHARED | MAP_FIXED, fd); }

void Mapping::replaceWithZeros() {
  bytes_ = map(bytes_.data(), bytes_.size(), MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
}

}  // namespace bulkhead::ipc

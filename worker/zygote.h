#pragma once

#include <kj/io.h>

#include <functional>

#include "ipc/mapping.h"
#include "ipc/vitals.h"

namespace bulkhead {

/** What a new context is born with. */
struct Birth {
  kj::AutoCloseFd socket;
  ipc::Mapping vitalsMemory;
  bool isSpare;

  ipc::Vitals& vitals() const { return *reinterpret_cast<ipc::Vitals*>(vitalsMemory.bytes().data()); }
};

/** Makes this process end with the supervisor. For a zygote, before anything slow. */
void dieWithSupervisor();

/**
 * Seals this process, and forks on each of the supervisor's requests. Returns only in the children.
 * `warmUp` is called before the second fork, so that a run of one script does not wait for it.
 */
Birth serveForks(const std::function<void()>& warmUp = nullptr);

}  // namespace bulkhead

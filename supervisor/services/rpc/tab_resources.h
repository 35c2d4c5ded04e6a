#pragma once

#include "supervisor/base/loop.h"
#include "supervisor/base/thread_pool.h"
#include "supervisor/services/files/scope.h"
#include "supervisor/services/imports/mounts.h"
#include "supervisor/services/ports/region.h"

namespace bulkhead {

/** What the contexts of one tab share when they use files and sockets. */
struct TabResources {
  SupervisorLoop& events;
  const std::string cwd;
  /** A host program has asked for the tab, and so knows its grants by other names than the command line's. */
  const bool isHosted;
  const Mounts mounts;
  /** No grant reaches it. */
  const std::optional<uint16_t> debuggerPort;
  /** Apart, so that a slow name server does not hold up the tab's own files. */
  ThreadPool::Queue disk;
  ThreadPool::Queue lookups;
  /** For `SlotServer`. */
  ThreadPool::Queue slots;
  const std::shared_ptr<DescriptorQuota> descriptors;
  const std::shared_ptr<files::WriteQuota> writeQuota;
  /** How many of `ipc::kMaxOpenFiles` and `ipc::kMaxSockets` are taken. */
  const std::shared_ptr<size_t> openFiles = std::make_shared<size_t>();
  const std::shared_ptr<size_t> socketPlaces = std::make_shared<size_t>();
};

}  // namespace bulkhead

#pragma once

#include "supervisor/base/thread_pool.h"
#include "supervisor/services/imports/code.h"
#include "supervisor/services/imports/mounts.h"

namespace bulkhead {

/** Reads the first of `paths`: as many as make a reply of moderate size. Never waits for a disk. */
kj::Promise<std::vector<Code>> readSomeCode(ThreadPool::Queue& disk, std::shared_ptr<const Permissions> permissions,
                                            std::vector<std::string> paths, const Mounts& mounts = {});

}  // namespace bulkhead

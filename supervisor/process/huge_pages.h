#pragma once

#include <sys/types.h>

namespace bulkhead {

/**
 * Asks the kernel to keep V8's library, as that zygote has mapped it, in huge pages. A fork then needs
 * a tenth of the faults and no page tables for it. This lasts while the file stays cached, also for
 * later runs. The first time it reads the whole file, so it blocks. Where it fails, nothing changes.
 */
void cacheEngineInHugePages(pid_t zygote);

}  // namespace bulkhead

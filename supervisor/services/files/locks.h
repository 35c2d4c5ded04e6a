#pragma once

#include "supervisor/services/files/operation.h"

// Advisory locks on a database's file, which last until that is closed. Both functions throw Error, with EBUSY if
// another's lock is in the way.
namespace bulkhead::files {

/** Other programs that use SQLite see it. A file that may not be changed is only tested, so it holds none of them up.
 */
void lockOnDisk(const OpenFile& file, const Request& request);

void lockInMemory(const std::shared_ptr<OpenInMemory>& file, const Request& request);

}  // namespace bulkhead::files

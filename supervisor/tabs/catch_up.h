#pragma once

#include <kj/async.h>

namespace bulkhead {

class Context;

/**
 * Resolves once the calls that the tab's other contexts have sent so far have been served. A script can learn through
 * shared memory that a message has been posted, before we have read it.
 */
kj::Promise<void> whenCaughtUp(Context& asker);

}  // namespace bulkhead

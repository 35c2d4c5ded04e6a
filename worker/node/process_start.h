#pragma once

#include <node.h>

#include "worker/engine/platform.h"

namespace bulkhead {

/** Starts Node.js and V8 for the whole process, with one thread. A snapshot and its user must agree on this. */
node::MultiIsolatePlatform& initializeNode(Platform& platform);

}  // namespace bulkhead

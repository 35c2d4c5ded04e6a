#pragma once

#include "worker/engine/engine.h"
#include "worker/zygote.h"

namespace bulkhead {

/** A context's life, from its fork to its exit: it completes the seal, waits for a job, and does it. */
[[noreturn]] void live(Engine& engine, Birth birth);

}  // namespace bulkhead

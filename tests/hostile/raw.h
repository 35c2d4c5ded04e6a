#pragma once

#include "worker/engine/engine.h"

namespace bulkhead {

/** Adds the global `raw`, with which a script can act as if it had taken over the engine. kit.mjs describes it. */
void defineRaw(Engine& engine);

}  // namespace bulkhead

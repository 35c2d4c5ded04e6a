#pragma once

#include "worker/engine/engine.h"

namespace bulkhead {

/** An `Engine::Start` for Node.js itself, from the snapshot that the build has made of it. */
std::unique_ptr<js::Realm> startNode(Platform& platform, v8::Isolate::CreateParams params);

/** Serves forks, each of which goes on to live as a context. */
void liveAsNodesZygote(Engine& engine);

}  // namespace bulkhead

#pragma once

#include "ipc/context/supervisor.capnp.h"
#include "js-api/realm.h"

namespace bulkhead::js {

using SpawnRequest = capnp::Request<wire::Supervisor::SpawnParams, wire::Supervisor::SpawnResults>;

/** Sends `request` with a `Narrowing` of permissions.ts. False, with an exception thrown, if that is refused. */
bool spawnWithPermissions(Realm& realm, SpawnRequest request, Value narrowing);

}  // namespace bulkhead::js

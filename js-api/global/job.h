#pragma once

#include "ipc/context/supervisor.capnp.h"

namespace bulkhead::js {

class Realm;

/** Shapes the global object for the job, and runs its script as the first task. */
void startJob(Realm& realm, capnp::Response<wire::Supervisor::ReadyResults> answer);

}  // namespace bulkhead::js

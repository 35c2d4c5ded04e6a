#pragma once

#include "ipc/ports/port.h"
#include "js-api/realm.h"

namespace bulkhead::js {

/** Runs the task of a message that the port of `target` has given, and those of a few that wait behind it. */
void deliverBatch(Realm& realm, Value target, ipc::Message first);

}  // namespace bulkhead::js

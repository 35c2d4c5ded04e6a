#pragma once

namespace bulkhead::ipc {
class Port;
}

namespace bulkhead::js {

class Realm;

/** Runs the port's next message or close event as one task. False if it had none. */
bool deliverNext(Realm& realm, ipc::Port& port);

}  // namespace bulkhead::js

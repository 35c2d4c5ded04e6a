#pragma once

namespace bulkhead::ipc {
class Port;
}

namespace bulkhead::js {

class Realm;

/** Runs the port's next messages or its close event, each as one task. False if it had none. */
bool deliverNext(Realm& realm, ipc::Port& port);

/** Lets go of the ports whose listeners can never be called again. True if there were any. */
bool releaseForsakenPorts(Realm& realm);

}  // namespace bulkhead::js

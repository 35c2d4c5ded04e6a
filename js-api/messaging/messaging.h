#pragma once

#include <optional>

#include "js-api/binding.h"

namespace bulkhead::ipc {
class Port;
}

namespace bulkhead::js {

class Realm;

/** A name or URL. Throws a RangeError if the supervisor would not take it. */
std::optional<std::string> toName(v8::Isolate* isolate, Value text);

/** Runs the port's next messages or its close event, each as one task. False if it had none. */
bool deliverNext(Realm& realm, ipc::Port& port);

/** Lets go of the ports whose listeners can never be called again. True if there were any. */
bool releaseForsakenPorts(Realm& realm);

}  // namespace bulkhead::js

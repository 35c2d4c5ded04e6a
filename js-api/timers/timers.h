#pragma once

namespace bulkhead::js {

class Realm;

/** The timers phase: runs those that are due as it begins. */
void runTimers(Realm& realm);

/** The check phase: runs the immediates that are queued as it begins. */
void runImmediates(Realm& realm);

}  // namespace bulkhead::js

#pragma once

#include <kj/io.h>

#include <functional>

#include "ipc/fork/protocol.h"

namespace bulkhead {

/** What a new context is born with. */
struct Birth {
  kj::AutoCloseFd socket;
  /** The memory of its `Vitals`. */
  kj::AutoCloseFd vitals;
  ipc::ForkKind kind;
};

/** Makes this process end with the supervisor. For a zygote, before anything slow. */
void dieWithSupervisor();

/** Takes the first stage of the seal, or says why not and exits. Returns the socket that it was started with. */
kj::AutoCloseFd becomeZygote();

/**
 * Forks on each of the supervisor's requests, and returns only in the children.
 * `warmUp` is called before the second fork, so that a run of one script does not wait for it.
 */
Birth serveForks(kj::AutoCloseFd socket, const std::function<void()>& warmUp = nullptr);

}  // namespace bulkhead

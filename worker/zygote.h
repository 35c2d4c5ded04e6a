#pragma once

#include <kj/io.h>

#include <functional>

#include "ipc/fork_protocol.h"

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

/** Work that is done once, for all later forks. */
struct WarmUps {
  /** So that a run of one script does not wait for it. */
  std::function<void()> beforeSecondFork{};
  std::function<void()> beforeFirstTemplate{};
};

/** Forks on each of the supervisor's requests, and returns only in the children. */
Birth serveForks(kj::AutoCloseFd socket, WarmUps warmUps = {});

}  // namespace bulkhead

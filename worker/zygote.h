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

/** Work that spares all later forks their own. A run of one script does not wait for it. */
struct WarmUp {
  /** Called before the second fork. */
  std::function<void()> atOnce{};
  /** Called after that fork until it returns false: between requests, and all that is left before a template. */
  std::function<bool()> step{};
  /** Called once, before the first fork of a request that has `expectsReaders`. */
  std::function<void()> forReaders{};
};

/** Forks on each of the supervisor's requests, and returns only in the children. */
Birth serveForks(kj::AutoCloseFd socket, WarmUp warmUp = {});

}  // namespace bulkhead

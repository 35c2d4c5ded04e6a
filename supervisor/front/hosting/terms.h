#pragma once

#include "ipc/embedding/host.capnp.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {

/** The most that a supervisor gives its clients. */
struct Terms {
  /** For a sandbox, times and output are those of each call. */
  Limits limits{};
  /** Unset for a private supervisor, whose one client may grant whatever it has itself. */
  std::optional<Permissions> grants{};
  /** Sandboxes and programs that live at once, and that may wait for a place among them. */
  size_t jobs = 0;
  size_t maxQueue = 0;
};

struct Refusal {
  wire::Refusal why;
  std::string message;
};

/** What a client gets for what it asks, as a program that has yet to be given its script. */
std::expected<Tab::Spec, Refusal> applyTerms(const Terms& terms, wire::Spec::Reader asked);

}  // namespace bulkhead

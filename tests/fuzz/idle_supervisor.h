#pragma once

#include "supervisor/tabs/supervisor.h"

namespace bulkhead::testing {

/** One for all inputs. Its worker program fails at once, so nothing that an input asks for ever runs. */
inline Supervisor& idleSupervisor() {
  static auto* const kEvents = new SupervisorLoop;
  static auto* const kSupervisor = new Supervisor(*kEvents, "/bin/false");
  return *kSupervisor;
}

}  // namespace bulkhead::testing

#pragma once

#include "supervisor/base/account.h"
#include "supervisor/process/spares.h"

namespace bulkhead {

class Supervisor;

/**
 * A process that has run a host's set-up, and is now the zygote of its sandboxes. It lives as long as
 * any of them: if it went, the last one would be charged for all the pages that they had shared.
 */
class FrozenTemplate {
 public:
  /** `socket` is where the process takes fork requests. */
  FrozenTemplate(Supervisor& supervisor, ipc::Kind kind, std::unique_ptr<Process> process, kj::AutoCloseFd socket);

  int64_t bytes() const { return bytes_; }
  ipc::Kind kind() const { return kind_; }
  Spares& spares() { return spares_; }

 private:
  ipc::Kind kind_;
  int64_t bytes_;
  Charge charge_;
  std::optional<Zygote::Started> zygote_;
  Spares spares_;
};

}  // namespace bulkhead

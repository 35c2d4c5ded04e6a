#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ipc/base/system.h"
#include "ipc/vocabulary.enums.h"

namespace bulkhead {

using ipc::nameOf;
using ipc::Reason;

constexpr bool isLimit(Reason reason) { return reason >= Reason::kCpu && reason <= Reason::kOutput; }

/** How a context ended. The usage includes its workers'. */
struct Outcome {
  Reason reason = Reason::kCompleted;
  int exitCode = 0;
  /** The script's uncaught error, or else what happened and which option changes it. */
  std::string error{};
  std::string stack{};
  bool started = true;
  /** Its script could not be read, parsed or linked. */
  bool failedToLoad = false;
  /** For a worker: it crashed, or its tab's limit stopped it. Its owner cannot have meant that. */
  bool isAccident = false;
  /** The `error` is a mistake that the supervisor has found, and so the script has not printed it. */
  bool isUnspoken = false;
  Duration cpu{};
  Duration wall{};
  int64_t peakBytes = 0;
};

/** What to tell the user, without a final newline. Empty if the script has spoken for itself. */
std::string complaintAbout(std::string_view name, const Outcome& outcome);

}  // namespace bulkhead

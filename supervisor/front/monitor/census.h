#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ipc/base/system.h"

namespace bulkhead::monitor {

/** A context, as a watcher last saw it. */
struct Sighting {
  /** Its supervisor's tag and its number there, as in "kqzt-7". */
  std::string id;
  /** Empty for a tab. */
  std::string parent;
  /** As in its stop line, and its script's path if it has one. Both are any bytes at all. */
  std::string name;
  std::string script;
  std::string state;
  /** In that state. */
  Duration lasted;
  /** Its own, without its workers'. */
  Duration cpu;
  Duration wall;
  Duration loopDelay;
  int64_t ownBytes;
  /** With its workers, as its limit counts them. */
  int64_t bytes;
  std::optional<int64_t> limitBytes;
  uint64_t unreadMessages;
  /** Zero until it has a process. */
  pid_t pid;
  pid_t supervisorPid;
  /** Its supervisor has stopped answering. */
  bool isStale = false;
};

/** A line for each frame, innermost first, of any bytes. Nothing if the context cannot be interrupted where it is. */
using Stack = std::optional<std::vector<std::string>>;

struct Census {
  /** Each supervisor's are oldest first, so an owner comes before its workers. */
  std::vector<Sighting> contexts;
  size_t supervisors = 0;
  /** A sentence on each supervisor that does not answer. */
  std::vector<std::string> warnings;
};

/** Where each context's owner is in `contexts`. */
std::vector<std::optional<size_t>> findOwners(const std::vector<Sighting>& contexts);

struct Branch {
  size_t index;
  size_t depth;
  /** Of its owner's workers. */
  bool isLast;
};

/**
 * The contexts that have `filter` in their ID or name, and those above and below them, each before its workers.
 * `goesFirst` orders the workers of one owner, by their indices.
 */
std::vector<Branch> arrangeAsTree(const std::vector<Sighting>& contexts, std::string_view filter,
                                  const std::function<bool(size_t, size_t)>& goesFirst = std::less());

}  // namespace bulkhead::monitor

#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include "bulkhead/types.h"

// How a client comes by its supervisor.
namespace bulkhead::core {

struct Peer {
  kj::AutoCloseFd socket;
  pid_t pid;
  /** Whether it is ours to reap. */
  bool isChild;
  /** For messages. */
  std::string description;
};

/** These two throw std::runtime_error. */
Peer startPeer(const StartOptions& options);
Peer connectToPeer(const std::string& path);

/** Waits for a child to exit, and kills it if it takes too long. */
void reap(pid_t child);

}  // namespace bulkhead::core

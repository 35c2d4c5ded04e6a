#pragma once

#include <sys/types.h>

#include <cstdint>

// How the supervisor talks to the zygote, over a SOCK_SEQPACKET pair. The zygote has no event loop
// and must stay single-threaded, so this is no RPC: one request, one reply.
namespace bulkhead::ipc {

/** The zygote's end, as it inherits it. */
constexpr int kZygoteSocket = 3;

/** The zygote's exit status when it cannot seal itself. It has said why on stderr. */
constexpr int kCannotSeal = 2;

/** What a context's scripts run on. Each has a zygote of its own. */
enum class Kind : uint8_t { kWeb, kNode };

enum class ForkKind : uint8_t {
  kContext,
  /** A context that nobody is waiting for yet. */
  kSpare,
  /** It keeps only the first stage of the seal, to become a zygote itself. */
  kTemplate,
};

/** Carries two descriptors: the new context's socket, and the memory of its `Vitals`. */
struct ForkRequest {
  ForkKind kind;
  /** Many scripts are to come that each read an input. */
  bool expectsReaders;
};

struct ForkReply {
  pid_t pid;
  /** An errno, if there is no pid. */
  int error;
};

}  // namespace bulkhead::ipc

#pragma once

#include <kj/async-unix.h>

#include <optional>

namespace bulkhead {

/** Resolves when any process has exited. Nothing, with errno set, if it cannot be watched. */
std::optional<kj::Promise<void>> whenExited(kj::UnixEventPort& events, pid_t pid);

}  // namespace bulkhead

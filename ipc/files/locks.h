#pragma once

#include <cstdint>

// What a `lock` of files.capnp asks for: https://sqlite.org/lockingv3.html
namespace bulkhead::ipc {

/** Its `position`: one of the three places at which SQLite locks a file. */
enum class LockPlace : uint8_t { kPending, kReserved, kShared };

/** Its `mode`. A test fails if another has an exclusive lock, and takes none. */
enum class LockAction : uint8_t { kNone, kShare, kExclude, kRelease, kTest };

}  // namespace bulkhead::ipc

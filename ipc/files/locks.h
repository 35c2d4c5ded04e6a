#pragma once

#include <cstdint>

// What a `sync` of files.capnp may ask for in place of writing a file out: https://sqlite.org/lockingv3.html
namespace bulkhead::ipc {

/** Its `position`: one of the three places at which SQLite locks a file. */
enum class LockPlace : uint8_t { kPending, kReserved, kShared };

/** Its `mode`. A test fails if another has an exclusive lock, and takes none. */
enum class LockAction : uint8_t { kNone, kShare, kExclude, kRelease, kTest };

}  // namespace bulkhead::ipc

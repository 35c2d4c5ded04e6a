#pragma once

#include <chrono>
#include <filesystem>

#include "ipc/base/bytes.h"

// What both sides of host.capnp agree on.
namespace bulkhead::ipc {

/** A client and a server of different versions refuse each other. */
constexpr uint32_t kHostProtocolVersion = 3;

/** Where `bulkhead host`, the private supervisor, inherits its end of the socket. It exits when that ends. */
constexpr int kHostSocket = 3;

constexpr size_t kMaxPacketBytes = 128 * kKiB;

/** Sandboxes, templates and programs of one client, with those that wait their turn. */
constexpr uint32_t kMaxHosted = 65536;

/** The time of its own that a sandbox has to interrupt a call. */
constexpr std::chrono::milliseconds kInterruptionGrace{100};

/** What work that belongs to no open call may use in each second, in a live sandbox that has no `cpuMs`. */
constexpr std::chrono::milliseconds kUsualBackgroundCpu{100};

/** About what two full collections take. A call is excused so much, since the garbage may be that of others. */
constexpr std::chrono::milliseconds kCollectingForEachMiB{4};

/** A folder for sockets that no other user can enter. Makes it if need be. Throws std::runtime_error. */
std::filesystem::path userFolder();

/** Where `bulkhead serve` listens unless it is told otherwise. */
inline std::filesystem::path defaultServerSocket() { return userFolder() / "serve.sock"; }

}  // namespace bulkhead::ipc

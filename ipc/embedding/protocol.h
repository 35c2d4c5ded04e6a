#pragma once

#include <filesystem>

#include "ipc/base/bytes.h"

// What both sides of host.capnp agree on.
namespace bulkhead::ipc {

/** A client and a server of different versions refuse each other. */
constexpr uint32_t kHostProtocolVersion = 2;

/** Where `bulkhead host`, the private supervisor, inherits its end of the socket. It exits when that ends. */
constexpr int kHostSocket = 3;

constexpr size_t kMaxPacketBytes = 128 * kKiB;

/** Sandboxes, templates and programs of one client, with those that wait their turn. */
constexpr uint32_t kMaxHosted = 65536;

/** A folder for sockets that no other user can enter. Makes it if need be. Throws std::runtime_error. */
std::filesystem::path userFolder();

/** Where `bulkhead serve` listens unless it is told otherwise. */
inline std::filesystem::path defaultServerSocket() { return userFolder() / "serve.sock"; }

}  // namespace bulkhead::ipc

#pragma once

#include <kj/io.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <optional>

// Unix sockets, all closed on exec. What makes one throws std::system_error.
namespace bulkhead::ipc {

/** `type` is SOCK_STREAM or the like, perhaps with SOCK_NONBLOCK. */
kj::AutoCloseFd openUnixSocket(int type);
std::array<kj::AutoCloseFd, 2> socketPair(int type);

/** Both return what the system call does, and set errno. */
int bindTo(int socket, const std::filesystem::path& path);
int connectTo(int socket, const std::filesystem::path& path);

/** The process at the other end, if it is this user's. Zero if it is in another PID namespace. */
std::optional<pid_t> peerOf(int socket);

}  // namespace bulkhead::ipc

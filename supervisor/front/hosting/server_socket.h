#pragma once

#include <kj/async-unix.h>

#include <filesystem>

#include "supervisor/base/alarm.h"

namespace bulkhead {

/** The socket of `bulkhead serve`, which takes connections from this user alone. Its file goes with it. */
class ServerSocket {
 public:
  /** If this throws std::system_error, that one client is dropped. */
  using OnClient = std::function<void(kj::AutoCloseFd)>;

  /** Takes the place of a socket that a dead server has left. Throws std::runtime_error. */
  ServerSocket(kj::UnixEventPort& events, const std::filesystem::path& path, OnClient onClient);
  ~ServerSocket();
  KJ_DISALLOW_COPY_AND_MOVE(ServerSocket);

 private:
  void accept();

  std::filesystem::path path_;
  kj::AutoCloseFd socket_;
  OnClient onClient_;
  kj::UnixEventPort::FdObserver observer_;
  Alarm accept_;
  kj::Maybe<kj::Promise<void>> readable_;
};

}  // namespace bulkhead

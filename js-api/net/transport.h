#pragma once

#include "js-api/net/handle.h"

namespace bulkhead::js {

/** How bytes cross a connected, non-blocking socket. By itself, as they are. */
class Transport {
 public:
  /** A number of bytes, or none if the socket is not ready. */
  using Transfer = std::expected<std::optional<size_t>, NetworkError>;

  virtual ~Transport() = default;

  virtual void attach(int fd) { fd_ = fd; }
  /** Returns the events of libuv's to wait for before the next step, and zero when it is over. */
  virtual std::expected<int, NetworkError> shakeHands() { return 0; }
  /** Zero bytes are the end. */
  virtual Transfer read(MutableBytes buffer);
  virtual Transfer write(Bytes bytes);
  virtual void endWriting();

 private:
  int fd_ = -1;
};

}  // namespace bulkhead::js

#include "js-api/net/transport.h"

#include <sys/socket.h>
#include <unistd.h>

namespace bulkhead::js {
namespace {

Transport::Transfer toTransfer(ssize_t count) {
  if (count >= 0) return static_cast<size_t>(count);
  if (errno == EAGAIN || errno == EINTR) return std::nullopt;
  return std::unexpected(NetworkError::of({.code = errno}));
}

}  // namespace

Transport::Transfer Transport::read(MutableBytes buffer) {
  return toTransfer(::read(fd_, buffer.data(), buffer.size()));
}

Transport::Transfer Transport::write(Bytes bytes) {
  return toTransfer(send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

void Transport::endWriting() { shutdown(fd_, SHUT_WR); }

}  // namespace bulkhead::js

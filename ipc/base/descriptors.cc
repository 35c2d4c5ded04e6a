#include "ipc/base/descriptors.h"

#include <kj/debug.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace bulkhead::ipc {
namespace {

struct Envelope {
  explicit Envelope(Bytes bytes) : data{const_cast<uint8_t*>(bytes.data()), bytes.size()} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

ssize_t sendWithDescriptors(int socket, Bytes bytes, std::span<const int> descriptors, int flags) {
  flags |= MSG_NOSIGNAL;
  // A context is not allowed sendmsg at all.
  if (descriptors.empty()) return send(socket, bytes.data(), bytes.size(), flags);

  KJ_ASSERT(descriptors.size() <= kMaxDescriptors);
  Envelope envelope(bytes);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  return sendmsg(socket, &envelope.header, flags);
}

ssize_t receiveWithDescriptors(int socket, MutableBytes into, std::vector<kj::AutoCloseFd>& descriptors, int flags) {
  Envelope envelope(into);
  const ssize_t received = recvmsg(socket, &envelope.header, flags | MSG_CMSG_CLOEXEC);
  if (received <= 0) return received;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    std::array<int, kMaxDescriptors> numbers{};
    const size_t bytes = rights->cmsg_len - CMSG_LEN(0);
    std::memcpy(numbers.data(), CMSG_DATA(rights), bytes);
    for (const int number : std::span(numbers).first(bytes / sizeof(int))) descriptors.emplace_back(number);
  }
  return received;
}

bool isPassingShortage(int error) { return error == ETOOMANYREFS || error == ENOBUFS || error == ENOMEM; }

}  // namespace bulkhead::ipc

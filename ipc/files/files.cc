#include "ipc/files/files.h"

#include <sys/uio.h>

namespace bulkhead::ipc {

Files::Reply Files::perform(size_t bytes, Fill fill) {
  auto request = server().performRequest(sizeHint(bytes));
  fill(request.initRequest());
  return link_.call(kj::mv(request));
}

void Files::begin(size_t bytes, Fill fill, std::function<void(Reply)> onReply) {
  auto request = server().beginRequest(sizeHint(bytes));
  fill(request.initRequest());
  link_.expect(kj::mv(request), [this, onReply = std::move(onReply)](Reply& reply) {
    begun_--;
    onReply(kj::mv(reply));
  });
  // The disk can work while the script goes on. Any that follow go out together, at the end of the turn.
  if (++begun_ == 1) link_.flush();
}

ssize_t Files::readLent(uint32_t file, MutableBytes into, int64_t position, bool mayWait) {
  if (!lent_.contains(file)) {
    auto request = server().borrowRequest(sizeHint());
    request.setFile(file);
    auto descriptors = link_.callForDescriptors(kj::mv(request)).second;
    if (descriptors.empty()) return -EMFILE;
    lent_.emplace(file, kj::mv(descriptors.front()));
  }
  const iovec part{.iov_base = into.data(), .iov_len = into.size()};
  ssize_t count = preadv2(lent_.at(file), &part, 1, position, mayWait ? 0 : RWF_NOWAIT);
  // tmpfs and overlayfs cannot tell whether they would wait. They are local, so it is not for long.
  if (count < 0 && errno == EOPNOTSUPP) count = preadv2(lent_.at(file), &part, 1, position, 0);
  return count < 0 ? -errno : count;
}

}  // namespace bulkhead::ipc

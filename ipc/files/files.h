#pragma once

#include <functional>
#include <unordered_map>

#include "ipc/context/link.h"
#include "ipc/files/files.capnp.h"

namespace bulkhead::ipc {

/** A context's side of files.capnp. */
class Files {
 public:
  using Fill = std::move_only_function<void(wire::FileRequest::Builder)>;
  using Reply = capnp::Response<wire::FileReply>;

  explicit Files(Link& link) : link_(link) {}
  KJ_DISALLOW_COPY_AND_MOVE(Files);

  /** `bytes` is about how much `fill` writes. */
  Reply perform(size_t bytes, Fill fill);

  /** At most `kMaxFileCalls` at a time. `onReply` is a callback of `Link::expect`. */
  void begin(size_t bytes, Fill fill, std::function<void(Reply)> onReply);

  /**
   * Reads from a lendable file in this process. Unless `mayWait`, it fails with EAGAIN where the data
   * is not in memory. A negative `position` is the file's own. Returns the count, or a negative errno.
   */
  ssize_t readLent(uint32_t file, MutableBytes into, int64_t position, bool mayWait);

  /** Before the file is closed. */
  void giveBack(uint32_t file) { lent_.erase(file); }

 private:
  wire::Files::Client server() { return link_.supervisor().castAs<wire::Files>(); }

  Link& link_;
  size_t begun_ = 0;
  std::unordered_map<uint32_t, kj::AutoCloseFd> lent_;
};

}  // namespace bulkhead::ipc

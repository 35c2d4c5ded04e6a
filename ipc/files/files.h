#pragma once

#include <functional>
#include <unordered_map>

#include "ipc/context/link.h"
#include "ipc/files/slot.h"

namespace bulkhead::ipc {

/** A context's side of files.capnp. Of a request's data, only the first `kMaxFileChunk` bytes are sent. */
class Files {
 public:
  struct Reply : FileReply {
    /** Holds the data. Without it, that lasts until the next call. */
    std::optional<capnp::Response<wire::FileReply>> message{};
  };

  explicit Files(Link& link) : link_(link) {}
  KJ_DISALLOW_COPY_AND_MOVE(Files);

  Reply perform(FileRequest request);

  /** At most `kMaxFileCalls` at a time. `onReply` is a callback of `Link::expect`. */
  void begin(FileRequest request, std::function<void(Reply)> onReply);

  /**
   * Reads in this process, from a file or pipe that is lendable. Unless `mayWait`, it takes only what is in memory.
   * A negative `position` is the file's own. Empty if the supervisor is to be asked: also for any failure.
   */
  std::optional<size_t> readHere(uint32_t file, MutableBytes into, int64_t position, bool mayWait);

 private:
  struct Loan {
    bool isPipe = false;
    /** When it was opened. */
    size_t bytes = 0;
    unsigned smallReads = 0;
    /** Null until it is borrowed. */
    kj::AutoCloseFd fd{};
  };

  wire::Files::Client server() { return link_.supervisor().castAs<wire::Files>(); }
  void prepare(FileRequest& request);
  Reply accept(Reply reply);
  Reply accept(capnp::Response<wire::FileReply> message);
  bool isSlotOpen() const { return slot_ && slot_->isOpen(); }
  void openSlotIfInRun();
  kj::AutoCloseFd borrow(uint32_t file);

  Link& link_;
  size_t begun_ = 0;
  /** The supervisor may not have seen the last `begin` yet, and the slot must not overtake it. */
  bool hasBegunLately_ = false;
  std::unordered_map<uint32_t, Loan> loans_;
  std::optional<FileSlot> slot_;
  /** Calls that came close together, since the slot was last asked for. */
  size_t callsInRun_ = 0;
  /** Of the last one by RPC. Unset if the slot has served one since. */
  std::optional<Clock::time_point> lastCallAt_;
};

}  // namespace bulkhead::ipc

#pragma once

#include "ipc/base/bytes.h"
#include "supervisor/base/account.h"
#include "supervisor/base/thread_pool.h"
#include "supervisor/services/imports/code.h"

namespace bulkhead {

/** A source that goes to its context in pieces, since copying all of it at once would hold up the loop. */
class LongSource {
 public:
  static constexpr size_t kPieceBytes = 1 * kMiB;

  /** Leaves the first piece in `file`. */
  LongSource(CodeFile& file, const std::shared_ptr<Account>& payer, ThreadPool::Queue disk)
      : whole_(std::move(file.source)), charge_(payer, whole_.size()), disk_(std::move(disk)) {
    file.source = takePiece();
  }
  /** Freeing it takes long too. */
  ~LongSource() {
    disk_.submit([whole = std::move(whole_)] {});
  }
  KJ_DISALLOW_COPY_AND_MOVE(LongSource);

  size_t bytesLeft() const { return whole_.size() - taken_; }

  std::string_view takePiece() {
    const auto piece = std::string_view(whole_).substr(taken_, kPieceBytes);
    taken_ += piece.size();
    return piece;
  }

 private:
  std::string whole_;
  size_t taken_ = 0;
  Charge charge_;
  ThreadPool::Queue disk_;
};

}  // namespace bulkhead

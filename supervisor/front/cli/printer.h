#pragma once

#include <kj/async.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "ipc/base/bytes.h"

namespace bulkhead {

/**
 * Writes to the supervisor's own stdout and stderr, or to its report, in order, from a thread. They are shared
 * with other programs and so cannot be made non-blocking, and limits must hold while nobody reads.
 */
class Printer {
 public:
  struct Failure {
    int fd;
    int error;
  };

  Printer();
  /** Waits until all is written. */
  ~Printer();
  KJ_DISALLOW_COPY_AND_MOVE(Printer);

  void write(int fd, std::string_view text);
  /** The same for text of about that size, which the thread makes, because that takes long. */
  void write(int fd, size_t bytes, std::function<std::string()> make);

  /**
   * Keeps a line of text below all that is written to the terminal on stderr, which must be whole lines.
   * An empty one takes it away.
   */
  void setFooter(std::string text);

  /** From now on it takes all that it is given, so that tabs can end while nobody reads. */
  void neverFill();
  /** Grows as long as the reader takes anything. */
  size_t bytesWritten() const { return written_; }

  bool isFull() const;
  kj::Promise<void> whenRoom();
  /** Resolves when all that was given so far is written or has failed. */
  kj::Promise<void> whenEmpty();

  /** The first write to fail, other than on stderr. Later text for that descriptor is dropped. */
  kj::Promise<Failure> whenFailed() { return kj::mv(failure_.promise); }

 private:
  struct Chunk {
    int fd;
    std::string text{};
    /** If set, it gives the text. */
    std::function<std::string()> make{};
    /** What it counts for while it waits. */
    size_t bytes = 0;
  };
  struct Waiter {
    bool wantsEmpty;
    kj::Own<kj::CrossThreadPromiseFulfiller<void>> fulfiller;
  };

  kj::Promise<void> wait(bool forEmpty);
  bool isMet(bool wantsEmpty) const { return bytes_ <= (wantsEmpty ? 0 : fullBytes_); }
  void wakeWaiters();
  void work();
  void showFooter(const std::string& text);
  void writeAll(int fd, std::string_view text);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Chunk> queue_;
  /** Queued, or being written. */
  size_t bytes_ = 0;
  size_t fullBytes_ = 512 * kKiB;
  std::atomic<size_t> written_;
  std::string footer_;
  /** The thread's alone. */
  std::string shownFooter_;
  std::vector<Waiter> waiters_;
  bool closing_ = false;
  kj::PromiseCrossThreadFulfillerPair<Failure> failure_;
  std::thread thread_;
};

}  // namespace bulkhead

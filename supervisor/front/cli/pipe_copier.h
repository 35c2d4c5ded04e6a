#pragma once

#include <kj/io.h>

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace bulkhead {

/**
 * Gives any number of readers each all that comes from one pipe, at its own pace. It keeps that for later
 * readers, and reads on only when one of them has had it all, so a pipe that nobody asks for is left alone.
 */
class PipeCopier : public std::enable_shared_from_this<PipeCopier> {
 public:
  /** `onFailure` gets the complaint, on a thread of the copier's. The readers then get no more, and no end. */
  PipeCopier(int source, std::function<void(std::string)> onFailure)
      : source_(source), onFailure_(std::move(onFailure)) {}

  /** A new pipe that starts from the beginning. For any thread. Throws std::system_error. */
  kj::AutoCloseFd open();

 private:
  struct Reader {
    kj::AutoCloseFd pipe;
    size_t position = 0;
  };

  void work();
  /** False if the reader is done or gone. */
  bool feed(Reader& reader) const;
  /** Returns what went wrong, if anything did. */
  std::string readMore();

  int source_;
  std::function<void(std::string)> onFailure_;
  std::mutex mutex_;
  std::list<Reader> newcomers_;
  /** Wakes the thread, which is started with it. */
  kj::AutoCloseFd doorbell_;
  // The thread's alone.
  std::list<Reader> readers_;
  std::string text_;
  bool hasEnded_ = false;
};

}  // namespace bulkhead

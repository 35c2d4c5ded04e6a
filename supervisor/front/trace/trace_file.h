#pragma once

#include <string>
#include <vector>

#include "supervisor/base/thread_pool.h"
#include "supervisor/front/trace/trace_form.h"

namespace bulkhead {

/** The `--trace` file, written off the loop. If it is a regular file, it is whole after each write. */
class TraceFile {
 public:
  /** `fd` must stay open until `close` has settled. */
  TraceFile(ThreadPool& pool, int fd, const TraceForm& form);
  KJ_DISALLOW_COPY_AND_MOVE(TraceFile);

  /** Whole events, each with a comma in front. They are dropped if the file has fallen far behind. */
  void append(std::string_view events);

  bool isFull() const;
  /** Resolves when the write that is under way has ended. */
  kj::Promise<void> whenWritten();

  /** Gives the errno of the first write that failed, or zero. */
  kj::Promise<int> close();

 private:
  kj::Promise<void> writeAll();

  ThreadPool::Queue thread_;
  int fd_;
  bool rewinds_;
  std::string tail_;
  std::string pending_;
  int error_ = 0;
  bool writing_ = false;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> waiters_;
  kj::Maybe<kj::Promise<void>> writer_;
};

}  // namespace bulkhead

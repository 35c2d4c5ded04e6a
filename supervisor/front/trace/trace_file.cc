#include "supervisor/front/trace/trace_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "ipc/base/bytes.h"
#include "supervisor/base/alarm.h"

namespace bulkhead {
namespace {

constexpr size_t kFullBytes = 1 * kMiB;
/** Running contexts wait at `kFullBytes`. Only those that end can bring it this far. */
constexpr size_t kMostPendingBytes = 64 * kMiB;

/** With an event of its own, so that all others can start with a comma. */
constexpr std::string_view kHead =
    R"({"displayTimeUnit":"ms","traceEvents":[)"
    "\n"
    R"({"ph":"M","name":"process_sort_index","pid":1,"tid":1,"ts":0,"args":{"sort_index":1}})";
constexpr std::string_view kTail = "\n]}\n";

bool canRewind(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && (fcntl(fd, F_GETFL) & O_APPEND) == 0;
}

/** Gives an errno, or zero. */
int writeOut(int fd, std::string_view text) {
  while (!text.empty()) {
    pollfd watch{.fd = fd, .events = POLLOUT, .revents = 0};
    poll(&watch, 1, -1);
    const ssize_t count = write(fd, text.data(), text.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return errno;
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return 0;
}

}  // namespace

TraceFile::TraceFile(ThreadPool& pool, int fd, const TraceForm& form)
    : thread_(pool), fd_(fd), rewinds_(canRewind(fd)), tail_(std::string(kTail).append(form.tail)) {
  append(std::string(form.head).append(kHead));
}

void TraceFile::append(std::string_view events) {
  if (events.empty() || error_ != 0 || pending_.size() > kMostPendingBytes) return;
  pending_ += events;
  if (std::exchange(writing_, true)) return;
  writer_ = writeAll().eagerlyEvaluate([](kj::Exception&& failure) { abortOnFailure(kj::mv(failure)); });
}

kj::Promise<void> TraceFile::writeAll() {
  auto job = [fd = fd_, rewinds = rewinds_, tail = tail_, text = std::exchange(pending_, {})] mutable {
    if (rewinds) text += tail;
    const int error = writeOut(fd, text);
    if (rewinds) lseek(fd, -std::ssize(tail), SEEK_CUR);
    return error;
  };
  return thread_.run(std::move(job)).then([this](int error) -> kj::Promise<void> {
    error_ = error;
    if (error != 0) pending_.clear();
    for (auto& waiter : std::exchange(waiters_, {})) waiter->fulfill();
    writing_ = !pending_.empty();
    return writing_ ? writeAll() : kj::READY_NOW;
  });
}

bool TraceFile::isFull() const { return pending_.size() > kFullBytes; }

kj::Promise<void> TraceFile::whenWritten() {
  auto [promise, fulfiller] = kj::newPromiseAndFulfiller<void>();
  waiters_.push_back(kj::mv(fulfiller));
  return kj::mv(promise);
}

kj::Promise<int> TraceFile::close() {
  if (writing_) return whenWritten().then([this] { return close(); });
  if (error_ != 0) return error_;
  return thread_.run([fd = fd_, tail = tail_] { return writeOut(fd, tail); });
}

}  // namespace bulkhead

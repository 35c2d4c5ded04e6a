#include "supervisor/front/cli/printer.h"

#include <poll.h>
#include <unistd.h>

#include <utility>

#include "ipc/base/bytes.h"
#include "supervisor/base/start_thread.h"

namespace bulkhead {
namespace {

/** A write to a pipe returns only when all of it is taken, and progress has to show before that. */
constexpr size_t kLargestWrite = 64 * kKiB;

}  // namespace

Printer::Printer()
    : failure_(kj::newPromiseAndCrossThreadFulfiller<Failure>()), thread_(startThread([this] { work(); })) {}

Printer::~Printer() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Printer::write(int fd, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) changed_.notify_one();
  if (queue_.empty() || queue_.back().fd != fd || queue_.back().make) queue_.push_back({.fd = fd});
  queue_.back().text += text;
  queue_.back().bytes += text.size();
  bytes_ += text.size();
}

void Printer::write(int fd, size_t bytes, std::function<std::string()> make) {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) changed_.notify_one();
  queue_.push_back({.fd = fd, .make = std::move(make), .bytes = bytes});
  bytes_ += bytes;
}

void Printer::setFooter(std::string text) {
  const std::scoped_lock lock(mutex_);
  if (text != footer_) changed_.notify_one();
  footer_ = std::move(text);
}

void Printer::neverFill() {
  const std::scoped_lock lock(mutex_);
  fullBytes_ = SIZE_MAX;
  wakeWaiters();
}

bool Printer::isFull() const {
  const std::scoped_lock lock(mutex_);
  return !isMet(false);
}

kj::Promise<void> Printer::whenRoom() { return wait(false); }

kj::Promise<void> Printer::whenEmpty() { return wait(true); }

kj::Promise<void> Printer::wait(bool forEmpty) {
  const std::scoped_lock lock(mutex_);
  if (isMet(forEmpty)) return kj::READY_NOW;
  auto [promise, fulfiller] = kj::newPromiseAndCrossThreadFulfiller<void>();
  waiters_.push_back({.wantsEmpty = forEmpty, .fulfiller = kj::mv(fulfiller)});
  return kj::mv(promise);
}

void Printer::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !queue_.empty() || footer_ != shownFooter_; });
    if (queue_.empty() && footer_ == shownFooter_) return;
    auto batch = std::exchange(queue_, {});
    const std::string footer = footer_;
    lock.unlock();
    for (Chunk& chunk : batch) {
      if (!shownFooter_.empty() && isatty(chunk.fd) != 0) showFooter("");
      writeAll(chunk.fd, chunk.make ? std::exchange(chunk.make, nullptr)() : std::move(chunk.text));
    }
    showFooter(footer);
    lock.lock();
    for (const Chunk& chunk : batch) bytes_ -= chunk.bytes;
    wakeWaiters();
  }
}

void Printer::wakeWaiters() {
  std::erase_if(waiters_, [this](const Waiter& waiter) {
    if (isMet(waiter.wantsEmpty)) waiter.fulfiller->fulfill();
    return isMet(waiter.wantsEmpty);
  });
}

void Printer::showFooter(const std::string& text) {
  if (std::exchange(shownFooter_, text) != text) writeAll(STDERR_FILENO, '\r' + text + "\x1b[K");
}

void Printer::writeAll(int fd, std::string_view text) {
  for (size_t done = 0; done < text.size();) {
    const ssize_t count = ::write(fd, text.data() + done, std::min(text.size() - done, kLargestWrite));
    if (count >= 0) {
      done += count;
      written_ += count;
    } else if (errno == EAGAIN) {
      // Another program has made the descriptor non-blocking.
      pollfd watch{.fd = fd, .events = POLLOUT, .revents = 0};
      poll(&watch, 1, -1);
    } else if (errno != EINTR) {
      if (fd != STDERR_FILENO) failure_.fulfiller->fulfill({.fd = fd, .error = errno});
      return;
    }
  }
}

}  // namespace bulkhead

#include "supervisor/front/cli/pipe_copier.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "ipc/base/bytes.h"
#include "ipc/base/system.h"
#include "supervisor/base/start_thread.h"

namespace bulkhead {
namespace {

constexpr size_t kMostKept = 256 * kMiB;
constexpr size_t kLargestRead = 64 * kKiB;

}  // namespace

kj::AutoCloseFd PipeCopier::open() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "pipe");
  kj::AutoCloseFd readable(ends[0]);
  Reader reader{.pipe = kj::AutoCloseFd(ends[1])};
  const std::scoped_lock lock(mutex_);
  if (doorbell_ == nullptr) {
    kj::AutoCloseFd doorbell(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
    // It may be waiting for the pipe when the run ends.
    startThread([self = shared_from_this()] { self->work(); }).detach();
    doorbell_ = kj::mv(doorbell);
  }
  newcomers_.push_back(std::move(reader));
  eventfd_write(doorbell_, 1);
  return readable;
}

void PipeCopier::work() {
  // Only the pages that are written take memory, whereas growing would need room for two copies.
  text_.reserve(kMostKept + kLargestRead);
  while (true) {
    {
      const std::scoped_lock lock(mutex_);
      eventfd_t rings = 0;
      eventfd_read(doorbell_, &rings);
      readers_.splice(readers_.end(), newcomers_);
    }
    std::erase_if(readers_, [this](const Reader& reader) { return hasEnded_ && reader.position == text_.size(); });
    std::vector<pollfd> watches{{.fd = -1, .events = POLLIN, .revents = 0},
                                {.fd = doorbell_, .events = POLLIN, .revents = 0}};
    for (const Reader& reader : readers_) {
      const bool isBehind = reader.position < text_.size();
      if (!isBehind) watches[0].fd = source_;
      watches.push_back({.fd = reader.pipe, .events = static_cast<int16_t>(isBehind ? POLLOUT : 0), .revents = 0});
    }
    if (poll(watches.data(), watches.size(), -1) < 0) continue;

    auto reader = readers_.begin();
    for (const pollfd& watch : std::span(watches).subspan(2)) {
      const bool stays = (watch.revents & POLLERR) == 0 && (watch.revents == 0 || feed(*reader));
      reader = stays ? std::next(reader) : readers_.erase(reader);
    }
    if (watches[0].revents == 0) continue;
    if (const std::string failure = readMore(); !failure.empty()) return onFailure_(failure);
  }
}

bool PipeCopier::feed(Reader& reader) const {
  const ssize_t written = write(reader.pipe, text_.data() + reader.position, text_.size() - reader.position);
  if (written > 0) reader.position += written;
  return written >= 0 || errno == EAGAIN || errno == EINTR;
}

std::string PipeCopier::readMore() {
  std::array<char, kLargestRead> buffer;
  const ssize_t count = read(source_, buffer.data(), buffer.size());
  if (count < 0) {
    return errno == EAGAIN || errno == EINTR ? "" : "cannot read stdin: " + std::generic_category().message(errno);
  }
  hasEnded_ = count == 0;
  text_.append(buffer.data(), count);
  return text_.size() > kMostKept
             ? "several scripts can share 256M from a pipe, and stdin has more; a file has no limit"
             : "";
}

}  // namespace bulkhead

#include "supervisor/services/files/memory_node.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "ipc/base/bytes.h"
#include "supervisor/base/limits.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

constexpr int64_t kPage = 64 * kKiB;
/** With no limit on memory, this still bounds the list of a file's pages. */
constexpr int64_t kLargestFile = int64_t{1} << 36;

}  // namespace

void MemoryRoom::require(int64_t more) const {
  if (more <= 0 || !most || more <= *most - used) return;
  throw Error(ENOSPC,
              fmt::format("the files would take more than {}; limits.memoryMb changes this limit", formatSize(*most)));
}

void MemoryRoom::add(int64_t bytes) {
  require(bytes);
  used += bytes;
  if (charge) charge->resize(used);
}

MemoryNode::MemoryNode(std::shared_ptr<MemoryRoom> room, mode_t mode)
    : mode(mode), room_(std::move(room)), inode_(++room_->lastInode) {
  room_->add(kOwnBytes);
  touch();
  born_ = accessed = modified;
}

// NOLINTNEXTLINE(bugprone-exception-escape): giving room back does not throw.
MemoryNode::~MemoryNode() { room_->add(-kOwnBytes - size_); }

void MemoryNode::touch() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  modified.tv_sec = now.tv_sec;
  modified.tv_nsec = now.tv_nsec;
}

struct statx MemoryNode::status() const {
  struct statx status{};
  status.stx_mode = mode;
  status.stx_nlink = 1;
  status.stx_ino = inode_;
  status.stx_size = size_;
  status.stx_blksize = kPage;
  status.stx_blocks = (size_ + 511) / 512;
  status.stx_atime = accessed;
  status.stx_mtime = status.stx_ctime = modified;
  status.stx_btime = born_;
  return status;
}

void MemoryNode::read(int64_t position, int64_t length, const std::function<void(std::string_view)>& add) const {
  for (const int64_t end = std::min(position + length, size_); position < end;) {
    const size_t offset = position % kPage;
    const size_t count = std::min<size_t>(kPage - offset, end - position);
    const auto& page = pages_[position / kPage];
    const auto held =
        page && offset < page->size() ? std::string_view(*page).substr(offset, count) : std::string_view();
    add(held);
    if (held.size() < count) add(std::string(count - held.size(), '\0'));
    position += static_cast<int64_t>(count);
  }
}

std::string& MemoryNode::ownPage(size_t index) {
  auto& page = pages_[index];
  if (page.use_count() != 1) page = std::make_shared<std::string>(page ? *page : "");
  return *page;
}

void MemoryNode::write(int64_t position, std::string_view data) {
  if (data.empty()) return;
  resize(std::max(size_, position + std::ssize(data)));
  while (!data.empty()) {
    const size_t offset = position % kPage;
    const std::string_view piece = data.substr(0, kPage - offset);
    std::string& page = ownPage(position / kPage);
    page.resize(std::max(page.size(), offset + piece.size()));
    piece.copy(page.data() + offset, piece.size());
    if (page.size() == kPage) page.shrink_to_fit();
    position += std::ssize(piece);
    data.remove_prefix(piece.size());
  }
}

void MemoryNode::resize(int64_t size) {
  if (size > kLargestFile) {
    room_->require(size - size_);
    throw Error(EFBIG);
  }
  room_->add(size - size_);
  const bool shrinks = size < std::exchange(size_, size);
  pages_.resize((size + kPage - 1) / kPage);
  touch();
  if (!shrinks) return;
  pages_.shrink_to_fit();
  if (size % kPage != 0 && pages_.back())
    pages_.back() = std::make_shared<std::string>(*pages_.back(), 0, size % kPage);
}

void MemoryNode::copyFrom(const MemoryNode& other) {
  resize(other.size_);
  pages_ = other.pages_;
  mode = other.mode;
}

}  // namespace bulkhead::files

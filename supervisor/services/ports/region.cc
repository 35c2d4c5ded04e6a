#include "supervisor/services/ports/region.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "ipc/base/architecture.h"
#include "ipc/base/mapping.h"
#include "ipc/base/ring.h"
#include "ipc/base/system.h"

namespace bulkhead {

bool DescriptorQuota::tryTake(size_t count) {
  if (held_ + count > *left_) return false;
  held_ += count;
  takenSinceCollection_ += count;
  *left_ -= count;
  return true;
}

bool DescriptorQuota::wantsCollection() {
  if (2 * held_ < *left_ || 8 * takenSinceCollection_ < held_) return false;
  takenSinceCollection_ = 0;
  return true;
}

void DescriptorQuota::giveBack(size_t count) {
  held_ -= count;
  *left_ += count;
}

Region::Region(ipc::MemoryId id, size_t size, Use use, const std::shared_ptr<Account>& payer,
               std::shared_ptr<DescriptorQuota> quota, Chores& chores)
    : id_(id),
      size_(size),
      memory_(ipc::createMemory("bulkhead-shared", size)),
      quota_(std::move(quota)),
      chores_(chores) {
  // No context may clear O_NONBLOCK, so ringing a doorbell cannot be made to block.
  if (use == Use::kLane) doorbell_ = kj::AutoCloseFd(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"));
  if ((isLane() && !quota_->hasPlenty()) || !quota_->tryTake(descriptors().size())) {
    throw std::runtime_error("this tab shares too many buffers at once; a higher `ulimit -n` allows more");
  }
  charge_ = Charge(payer, roundUp(size, kPageBytes) + kPageBytes);
}

Region::~Region() {
  quota_->giveBack(descriptors().size());
  // Nobody pays for it now. A context that kept a mapping or descriptor keeps nothing.
  chores_.add([memory = kj::mv(memory_), left = size_]() mutable {
    constexpr size_t kBytesInOneStep = 2 * kMiB;
    left -= std::min(left, kBytesInOneStep);
    std::ignore = ftruncate(memory, static_cast<off_t>(left));
    return left > 0;
  });
}

std::vector<int> Region::descriptors() const {
  return isLane() ? std::vector<int>{memory_, doorbell_} : std::vector<int>{memory_};
}

bool Region::hasUnreadFrames() const {
  ipc::RingHeader header;
  return pread(memory_, &header, sizeof header, 0) == sizeof header && header.head != header.tail &&
         header.readerAway == 0;
}

uint32_t Region::unreadFrames() const {
  ipc::RingHeader header;
  if (pread(memory_, &header, sizeof header, 0) != sizeof header) return 0;
  // What is left in a spare channel is for nobody.
  if (header.readerAway != 0 && header.writerDone != 0) return 0;
  // The reader may have got ahead of the count that was copied first.
  return std::max(static_cast<int32_t>(header.framesWritten - header.framesRead), 0);
}

void Region::billTo(const std::shared_ptr<Account>& account) {
  if (!isLane()) charge_.moveTo(account);
}

Region::Waiters::iterator Region::addWaiter(uint64_t offset, std::function<void()> wake) {
  return waiters_.emplace(std::pair(offset, ++lastWaiter_), std::move(wake)).first;
}

bool Region::wakeOne(uint64_t offset, uint64_t last) {
  const auto first = waiters_.lower_bound({offset, 0});
  if (first == waiters_.end() || first->first > std::pair(offset, last)) return false;
  // A copy, because waking erases the entry.
  std::function(first->second)();
  return true;
}

void Region::addHolder(const std::shared_ptr<Account>& account) { holders_.push_back(account); }

void Region::removeHolder(const std::shared_ptr<Account>& account) {
  std::erase(holders_, account);
  if (charge_.isOn(account) && !holders_.empty()) billTo(holders_.front());
}

}  // namespace bulkhead

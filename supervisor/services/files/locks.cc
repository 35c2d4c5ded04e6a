#include "supervisor/services/files/locks.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "ipc/files/locks.h"
#include "supervisor/services/files/memory_node.h"
#include "supervisor/services/files/system.h"

namespace bulkhead::files {
namespace {

using ipc::LockAction;
using ipc::LockPlace;

std::pair<LockPlace, LockAction> lockIn(const Request& request) {
  if (request.position < 0 || std::cmp_greater(request.position, std::to_underlying(LockPlace::kShared)) ||
      request.mode > std::to_underlying(LockAction::kTest)) {
    throw Error(EINVAL);
  }
  return {static_cast<LockPlace>(request.position), static_cast<LockAction>(request.mode)};
}

}  // namespace

void lockOnDisk(const OpenFile& file, const Request& request) {
  // https://sqlite.org/fileformat.html#the_lock_byte_page
  constexpr off_t kFirstByte = 1 << 30;
  constexpr off_t kSharedBytes = 510;
  const auto [place, action] = lockIn(request);
  if (!file.mayChange && action == LockAction::kExclude) throw Error(EACCES, "it is outside what --allow-write grants");
  struct flock lock{};
  lock.l_type = action == LockAction::kExclude ? F_WRLCK : F_RDLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = kFirstByte + std::to_underlying(place);
  lock.l_len = place == LockPlace::kShared ? kSharedBytes : 1;
  if (action == LockAction::kRelease) {
    lock.l_type = F_UNLCK;
  } else if (action == LockAction::kTest || !file.mayChange) {
    must(fcntl(file.fd, F_OFD_GETLK, &lock));
    if (lock.l_type != F_UNLCK) throw Error(EBUSY);
    return;
  }
  if (fcntl(file.fd, F_OFD_SETLK, &lock) < 0) throw Error(errno == EAGAIN ? EBUSY : errno);
}

void lockInMemory(const std::shared_ptr<OpenInMemory>& file, const Request& request) {
  const LockPlace place = lockIn(request).first;
  const LockAction action = lockIn(request).second;
  auto& locks = file->node->locks;
  std::erase_if(locks, [](const auto& lock) { return lock.holder.expired(); });
  const auto isInTheWay = [&](const auto& lock) {
    return lock.place == place && lock.holder.lock() != file && (lock.isExclusive || action == LockAction::kExclude);
  };
  if (action != LockAction::kRelease && std::ranges::any_of(locks, isInTheWay)) throw Error(EBUSY);
  if (action == LockAction::kTest) return;
  std::erase_if(locks, [&](const auto& lock) { return lock.place == place && lock.holder.lock() == file; });
  if (action == LockAction::kRelease) return;
  locks.push_back({.holder = file, .place = place, .isExclusive = action == LockAction::kExclude});
}

}  // namespace bulkhead::files

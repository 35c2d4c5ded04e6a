#include "supervisor/process/exit_watch.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace bulkhead {

std::optional<kj::Promise<void>> whenExited(kj::UnixEventPort& events, pid_t pid) {
  kj::AutoCloseFd pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (pidfd == nullptr) return std::nullopt;
  auto observer = kj::heap<kj::UnixEventPort::FdObserver>(events, pidfd, kj::UnixEventPort::FdObserver::OBSERVE_READ);
  auto exited = observer->whenBecomesReadable();
  return exited.attach(kj::mv(observer)).attach(kj::mv(pidfd));
}

}  // namespace bulkhead

#include "worker/seal/seal.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "ipc/base/system.h"
#include "worker/seal/layers.h"

namespace bulkhead::seal {
namespace {

/** A context's own. The supervisor raises this for each piece of shared memory that it holds. */
constexpr rlim_t kDescriptors = 32;

template <typename Layer>
void applyIfAvailable(Layer layer) {
  try {
    layer();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): `bulkhead doctor` reports these.
  }
}

/** A filter would leave other threads out, and a fork would leave them behind. The filter lets none start. */
void requireOneThread() {
  struct stat tasks{};
  checked(stat("/proc/self/task", &tasks), "/proc/self/task");
  // A folder's links are its subfolders and two.
  if (tasks.st_nlink != 3) throw std::runtime_error("the process has more than one thread");
}

void limitDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(kDescriptors, limit.rlim_max);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

}  // namespace

void sealZygote() {
  requireOneThread();
  // If the machine does run out, the kernel takes a context before the supervisor or anything else.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // Not every collector of core dumps heeds RLIMIT_CORE. Such a one gets none of the script's memory.
  std::ofstream("/proc/self/coredump_filter") << 0;
  limitDescriptors();
  applyIfAvailable(enterNamespaces);
  dropPrivileges();
  applyIfAvailable(denyAllWithLandlock);
  filterSystemCalls();
  // Some kernels and sandboxes accept a filter and ignore it.
  if (syscall(SYS_getrusage, RUSAGE_SELF, nullptr) == 0 || errno != ENOSYS) {
    throw std::runtime_error("the seccomp filter has no effect");
  }
}

void sealContext() { filterLastSystemCalls(); }

}  // namespace bulkhead::seal

#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/system.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

/** From the kernel each time, and past the C library's generator, so there is no state for a fork to share. */
void fillRandom(Call call) {
  for (MutableBytes rest = contentsOf(call[0]); !rest.empty();) {
    const ssize_t count = syscall(SYS_getrandom, rest.data(), rest.size(), 0);
    if (count >= 0 || errno != EINTR) rest = rest.subspan(checked(count, "getrandom"));
  }
}

constexpr auto kNatives = std::to_array<Native>({{"fillRandom", fillRandom}});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js

#include "js-api/random/random.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/base/system.h"
#include "js-api/natives.h"

namespace bulkhead::js {
namespace {

void fillRandom(Call call) { fillWithRandom(contentsOf(call[0])); }

constexpr auto kNatives = std::to_array<Native>({{"fillRandom", fillRandom}});
const Registration kRegistration(kNatives);

}  // namespace

void fillWithRandom(MutableBytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = syscall(SYS_getrandom, bytes.data(), bytes.size(), 0);
    if (count >= 0 || errno != EINTR) bytes = bytes.subspan(checked(count, "getrandom"));
  }
}

}  // namespace bulkhead::js

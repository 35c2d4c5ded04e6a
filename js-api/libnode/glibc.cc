#include "js-api/libnode/glibc.h"

#include <malloc.h>
#include <unistd.h>

#include <cstdlib>

#include "ipc/base/bytes.h"
#include "tricks.h"

static_assert(__GLIBC__ == 2 && __GLIBC_MINOR__ == 34, "the oldest glibc has changed: see js-api/libnode/README.md");

namespace bulkhead {

void plugHeapGaps() {
  if (!kUseTricks) return;
  // The heap ends at the break, in one free piece that malloc cuts from only when no gap fits.
  const char* top = static_cast<char*>(sbrk(0)) - mallinfo2().keepcost;
  // Small gaps are kept in a list for each multiple of 16 bytes.
  for (size_t size = 32 * kKiB; size > 0; size = size > kKiB ? size / 2 : size - 16) {
    // Volatile, or the compiler would drop allocations that nobody uses.
    for (char* volatile plug = nullptr; plug < top;) plug = static_cast<char*>(std::malloc(size));
  }
}

}  // namespace bulkhead

#include "supervisor/process/huge_pages.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <kj/io.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "ipc/base/architecture.h"
#include "ipc/base/bytes.h"
#include "tricks.h"

namespace bulkhead {
namespace {

/** MADV_COLLAPSE, from Linux 6.1. */
constexpr int kCollapse = 25;

}  // namespace

void cacheEngineInHugePages(pid_t zygote) {
  if (!kUseTricks) return;
  std::ifstream maps(fmt::format("/proc/{}/maps", zygote));
  for (std::string line; std::getline(maps, line);) {
    size_t start = 0;
    size_t end = 0;
    size_t offset = 0;
    std::string access;
    char dash = 0;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> access >> offset;
    if (!line.contains("/libnode.so") || access.contains('w')) continue;

    const kj::AutoCloseFd file(open(line.substr(line.find('/')).c_str(), O_RDONLY | O_CLOEXEC));
    // A page at a time, since the supervisor cannot exit in the middle of one.
    for (size_t at = roundUp(offset, kHugePageBytes); at + kHugePageBytes <= offset + end - start;
         at += kHugePageBytes) {
      void* page = mmap(nullptr, kHugePageBytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, static_cast<off_t>(at));
      if (page == MAP_FAILED) return;
      madvise(page, kHugePageBytes, kCollapse);
      munmap(page, kHugePageBytes);
    }
  }
}

}  // namespace bulkhead

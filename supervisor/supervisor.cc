#include "supervisor/supervisor.h"

#include <sched.h>
#include <sys/resource.h>

#include "supervisor/process/procfs.h"
#include "supervisor/tab.h"

namespace bulkhead {
namespace {

/** A reply to `readCode` takes no further file once it is this large. */
constexpr size_t kEnoughCode = 1 * kMiB;

size_t raiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

unsigned countCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
}

/** Stops early, too, at the first path for which `read` has no answer. */
template <typename Read>
std::vector<Code> readSome(const std::vector<std::string>& paths, Read read) {
  std::vector<Code> files;
  for (size_t bytes = 0; files.size() < paths.size() && bytes < kEnoughCode;) {
    std::optional<Code> code = read(paths[files.size()]);
    if (!code) break;
    if (*code) bytes += (*code)->source.size();
    files.push_back(std::move(*code));
  }
  return files;
}

}  // namespace

Supervisor::Supervisor(kj::UnixEventPort& events, const std::filesystem::path& workerProgram)
    : events(events),
      signals(events),
      descriptorsLeft(std::make_shared<size_t>(raiseDescriptorLimit() / 2)),
      spares(events, workerProgram),
      cores(countCores()),
      ceiling(timer(), std::make_shared<Account>(), readMachineBytes() / 4 * 3,
              "all tabs together neared the machine's memory, and it was the largest; --jobs runs fewer at once",
              [this] {
                std::vector<Context*> contexts;
                for (Tab* tab : tabs) contexts.append_range(tab->root().family());
                return contexts;
              }) {}

Supervisor::~Supervisor() { spares.killAll(); }

kj::Promise<std::vector<Code>> Supervisor::readCode(const std::shared_ptr<const ImportPolicy>& policy,
                                                    std::vector<std::string> paths) {
  auto cached = readSome(paths, [&](const std::string& path) { return readCachedCode(*policy, path); });
  if (!cached.empty()) return cached;
  return pool_.run([policy, paths = std::move(paths)] {
    return readSome(paths, [&](const std::string& path) { return bulkhead::readCode(*policy, path); });
  });
}

}  // namespace bulkhead

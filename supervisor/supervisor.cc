#include "supervisor/supervisor.h"

#include <sched.h>

#include "supervisor/process/huge_pages.h"
#include "supervisor/process/procfs.h"
#include "supervisor/tab.h"

namespace bulkhead {
namespace {

unsigned countCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace

Supervisor::Supervisor(EventLoop& events, const std::filesystem::path& workerProgram)
    : events(events),
      signals(events),
      descriptorsLeft(std::make_shared<size_t>(raiseDescriptorLimit() / 2)),
      spares(events, workerProgram,
             [this](pid_t zygote) {
               tasks_.add(ThreadPool::Queue(pool)
                              .run([zygote] {
                                cacheEngineInHugePages(zygote);
                                return true;
                              })
                              .ignoreResult());
             }),
      cores(countCores()),
      ceiling(timer(), std::make_shared<Account>(), readMachineBytes() / 4 * 3,
              "all tabs together neared the machine's memory, and it was the largest; --jobs runs fewer at once",
              [this] {
                std::vector<Context*> contexts;
                for (Tab* tab : tabs) contexts.append_range(tab->root().family());
                return contexts;
              }) {}

Supervisor::~Supervisor() { spares.killAll(); }

}  // namespace bulkhead

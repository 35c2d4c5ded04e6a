#include "supervisor/tabs/supervisor.h"

#include <sched.h>

#include "supervisor/process/huge_pages.h"
#include "supervisor/process/procfs.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

unsigned countCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace

Supervisor::Supervisor(SupervisorLoop& events, const std::filesystem::path& workerProgram)
    : events(events),
      signals(events),
      descriptorsLeft(std::make_shared<size_t>(raiseDescriptorLimit() / 2)),
      spares(events, {.start = [workerProgram] { return Zygote::start(workerProgram); },
                      .complaintIfBroken = workerProgram.native() + " does not work here",
                      .onManyForks = [this](pid_t zygote) { onManyForks(zygote); }}),
      cores(countCores()),
      ceiling(timer(), std::make_shared<Account>(), readMachineBytes() / 4 * 3,
              "all tabs together neared the machine's memory, and it was the largest; --jobs runs fewer at once",
              [this] {
                std::vector<Context*> contexts;
                for (Tab* tab : tabs) contexts.append_range(tab->root().family());
                return contexts;
              }) {
  signals.onSuspend = [this](bool suspended) {
    for (const auto& [id, context] : contexts) {
      if (Process* process = context->process()) process->setHalted(Halt::kSuspended, suspended);
    }
  };
}

void Supervisor::onManyForks(pid_t zygote) {
  if (std::exchange(hasCachedEngine_, true)) return;
  const auto cache = [zygote] {
    cacheEngineInHugePages(zygote);
    return true;
  };
  tasks_.add(ThreadPool::Queue(pool).run(cache).ignoreResult());
}

Supervisor::~Supervisor() { spares.killAll(); }

}  // namespace bulkhead

#include "supervisor/tabs/supervisor.h"

#include <ranges>

#include "supervisor/process/huge_pages.h"
#include "supervisor/process/procfs.h"
#include "supervisor/tabs/context.h"

namespace bulkhead {

Supervisor::Supervisor(SupervisorLoop& events, std::filesystem::path workerProgram, ipc::Kind first)
    : events_(events),
      signals_(events),
      timeshare_(timer()),
      descriptorsLeft_(std::make_shared<size_t>(raiseDescriptorLimit() / 2)),
      workerProgram_(std::move(workerProgram)),
      ceiling_(timer(), std::make_shared<Account>(), machine_.bytes / 4 * 3,
               "all tabs together neared the machine's memory, and it was the largest; --jobs runs fewer at once",
               [this] { return std::vector<LimitedContext*>(std::from_range, contexts_ | std::views::values); }),
      heartbeat_(timer(), [this] {
        const auto hasWallLimit = [](const auto& item) { return item.second->limits().time(Limit::kWall).has_value(); };
        if (std::ranges::any_of(contexts_, hasWallLimit)) keepHeartbeat();
      }) {
  requireMeasurableProcesses();
  spares(first);
  signals_.onSuspend = [this](bool suspended) {
    for (const auto& [id, context] : contexts_) {
      if (Process* process = context->process()) process->setHalted(Halt::kSuspended, suspended);
    }
  };
}

Spares& Supervisor::spares(ipc::Kind kind) {
  if (const auto found = spares_.find(kind); found != spares_.end()) return found->second;
  const auto program = programFor(kind, workerProgram_);
  Spares::Source source{.start = [program] { return Zygote::start(program); },
                        .complaintIfBroken = program.native() + " does not work here",
                        .onManyForks = [this](pid_t zygote) { onManyForks(zygote); }};
  return spares_.try_emplace(kind, events_, std::move(source)).first->second;
}

kj::Promise<Forked> Supervisor::takeProcess(ipc::Kind kind, const void* tab) try {
  return tab != nullptr ? spares(kind).take(tab) : spares(kind).takeForTemplate();
} catch (const std::system_error& error) {
  return Forked(std::unexpected(error.what()));
}

void Supervisor::killSpares() {
  for (auto& [kind, spares] : spares_) spares.killAll();
}

uint64_t Supervisor::enrol(Context& context) {
  tabs_ += context.isTab() ? 1 : 0;
  contexts_[++lastContextId_] = &context;
  return lastContextId_;
}

void Supervisor::dismiss(uint64_t id) {
  if (const auto gone = contexts_.extract(id); gone && gone.mapped()->isTab()) tabs_--;
}

void Supervisor::keepHeartbeat() { heartbeat_.setIn(std::chrono::milliseconds(50)); }

Context* Supervisor::find(uint64_t id) const {
  const auto found = contexts_.find(id);
  return found != contexts_.end() ? found->second : nullptr;
}

std::shared_ptr<DescriptorQuota> Supervisor::newDescriptorQuota() const {
  return std::make_shared<DescriptorQuota>(descriptorsLeft_);
}

int64_t Supervisor::shareOfLeftovers() const {
  const int64_t room = ceiling_.bytes() / 6;
  return leftovers_->used() > room ? room / static_cast<int64_t>(std::max<size_t>(tabs_, 1)) : room;
}

void Supervisor::onManyForks(pid_t zygote) {
  if (std::exchange(hasCachedEngine_, true)) return;
  const auto cache = [zygote] {
    cacheEngineInHugePages(zygote);
    return true;
  };
  tasks_.add(ThreadPool::Queue(pool_).run(cache).ignoreResult());
}

Supervisor::~Supervisor() { killSpares(); }

}  // namespace bulkhead

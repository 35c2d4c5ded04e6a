#include "supervisor/tabs/tab.h"

#include <fmt/format.h>

#include "supervisor/tabs/supervisor.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr auto kAuditDelay = 50ms;
/** By then a stopped context has let go of the buffers that it held, and only its messages are left. */
constexpr auto kLeftoversDelay = 10ms;
/** A context that holds no more is not asked to collect for the sake of their descriptors. */
constexpr size_t kFewRegions = 8;
/** An exact measurement takes about a tenth of a millisecond, and nothing else runs meanwhile. */
constexpr auto kAuditSlice = 1ms;

}  // namespace

Tab::Tab(Supervisor& supervisor, Spec spec, OutputSink& sink, std::function<void(const Outcome&)> onEnd)
    : supervisor_(supervisor),
      spec_(std::move(spec)),
      sink_(sink),
      resources_{.events = supervisor.events(),
                 .cwd = spec_.cwd,
                 .isHosted = spec_.isHosted,
                 .mounts = spec_.mounts,
                 .debuggerPort = spec_.debuggerPort,
                 .disk = ThreadPool::Queue(supervisor.pool()),
                 .lookups = ThreadPool::Queue(supervisor.pool()),
                 .slots = ThreadPool::Queue(supervisor.pool()),
                 .descriptors = supervisor.newDescriptorQuota(),
                 .writeQuota = std::make_shared<files::WriteQuota>(spec_.limits.amount(Limit::kWrite))},
      switchboard_(spec_.origin->topics, supervisor.timeshare().chores()),
      output_(supervisor.timer(), sink,
              {.wholeLines = spec_.wholeLines, .maxBytes = spec_.limits.amount(Limit::kOutput)},
              [this] { root_->stop(Reason::kOutput, outputComplaint()); }),
      idleness_(supervisor.timer(), spec_.origin, [this]() -> Context& { return *root_; }),
      fairness_(supervisor.timer(), supervisor.cores(), supervisor.runners()),
      blobUrls_(supervisor.timeshare().chores()),
      leftovers_(supervisor.newLeftoversAccount()),
      audit_(supervisor.timer(), [this] { audit(); }),
      checkLeftovers_(supervisor.timer(), [this] { checkLeftovers(); }),
      root_(std::make_unique<Context>(*this, nullptr, spec_.script, spec_.limits, spec_.permissions, std::move(onEnd))),
      compiled_(root_->memory().account(), root_->memory().tightestLimit().bytes() / 8) {
  leftovers_->onGrowth = [this](int64_t /*movedBytes*/) { checkLeftovers_.setIn(kLeftoversDelay); };
  if (spec_.mounts.folder) spec_.mounts.folder->chargeTo(root_->memory().account());
  root_->start(nullptr);
}

Tab::~Tab() {
  leftovers_->onGrowth = nullptr;
  if (sharing_.self != nullptr || !sharing_.workers.empty()) leftovers_->setParent(spec_.origin->leftovers);
}

void Tab::onMade() {
  contexts_++;
  liveContexts_++;
  hasHadWorkers_ = hasHadWorkers_ || hasWorkers();
}

void Tab::onRunning(Context& context) {
  if (context.limits().time(Limit::kWall)) supervisor_.keepHeartbeat();
  if (isResting_ && !context.isTab()) context.process()->setHalted(Halt::kResting, true);
  audit_.setIn(kAuditDelay);
}

void Tab::onCpuTick(Context& context) {
  if (const auto status = context.memory().sample()) fairness_.onCpuTick(*context.process(), *status, context.isTab());
  audit_.setIn(kAuditDelay);
}

void Tab::onStopping(Context& context) {
  liveContexts_--;
  if (Process* process = context.process()) fairness_.forget(*process);
  context.memory().retire(leftovers_);
}

std::string Tab::refusalOfWorker() const {
  // Those on their way out get room of their own, since terminate() must free a place at once.
  const auto most = static_cast<size_t>(spec_.limits.amount(Limit::kContexts).value_or(INT64_MAX / 4));
  if (liveContexts_ < most && contexts_ < (2 * most) + 1024) return "";
  return root_->blame(Limit::kContexts, fmt::format("the tab already has {} contexts", most));
}

void Tab::setResting(bool resting) {
  if (std::exchange(isResting_, resting) == resting) return;
  for (const Context* member : root_->family()) {
    if (!member->isTab() && member->isRunning()) member->process()->setHalted(Halt::kResting, resting);
  }
}

void Tab::link() {
  Origin& origin = *spec_.origin;
  if (!origin.leftovers) origin.leftovers = supervisor_.newLeftoversAccount();
  switchboard_.link(origin.linkedEnds);
}

std::shared_ptr<Region> Tab::makeRegion(size_t bytes, Region::Use use, const std::shared_ptr<Account>& payer) {
  if (resources_.descriptors->wantsCollection()) {
    for (Context* member : root_->family()) {
      if (member->isRunning() && member->portTable().regionCount() > kFewRegions) member->memory().askToCollect();
    }
  }
  return std::make_shared<Region>(supervisor_.newMemoryId(), bytes, use, payer, resources_.descriptors,
                                  switchboard_.chores());
}

std::string Tab::outputComplaint() const {
  const int64_t most = spec_.limits.amount(Limit::kOutput).value_or(0);
  return root_->blame(Limit::kOutput, fmt::format("it printed more than {}", formatSize(most)));
}

void Tab::audit() {
  const auto end = Clock::now() + kAuditSlice;
  bool measuredAny = false;
  for (Context* context : root_->family()) {
    if (measuredAny && Clock::now() > end) return audit_.setIn(4 * kAuditSlice);
    measuredAny = context->memory().measureIfStale() || measuredAny;
  }
}

int64_t Tab::mostLeftovers() const {
  const int64_t share = supervisor_.shareOfLeftovers();
  return std::min(spec_.limits.amount(Limit::kMemory).value_or(share), share);
}

void Tab::checkLeftovers() {
  const int64_t limit = mostLeftovers();
  if (leftovers_->used() <= limit + MemoryLimit::slackFor(limit)) return;
  const std::string what = fmt::format("its ended workers left more than {} of unread messages{}", formatSize(limit),
                                       blobUrls_.empty() ? "" : " and blob: URLs");
  root_->stop(Reason::kMemory, root_->blame(Limit::kMemory, what));
}

}  // namespace bulkhead

#include "supervisor/tabs/tab.h"

#include <fmt/format.h>

#include "supervisor/tabs/supervisor.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

constexpr auto kAuditDelay = 50ms;
/** By then a stopped context has let go of the buffers that it held, and only its messages are left. */
constexpr auto kLeftoversDelay = 10ms;
/** An exact measurement takes about a tenth of a millisecond, and nothing else runs meanwhile. */
constexpr auto kAuditSlice = 1ms;

}  // namespace

Tab::Tab(Supervisor& supervisor, Spec tabSpec, OutputSink& sink, std::function<void(const Outcome&)> onEnd)
    : supervisor(supervisor),
      spec(std::move(tabSpec)),
      switchboard(spec.origin->topics, supervisor.timeshare.chores()),
      output(supervisor.timer(), sink, spec.output, [this] { root_->stop(Reason::kOutput, outputComplaint()); }),
      idleness(supervisor.timer(), spec.origin, [this]() -> Context& { return *root_; }),
      fairness(supervisor.timer(), supervisor.cores, supervisor.runners),
      descriptors(std::make_shared<DescriptorQuota>(supervisor.descriptorsLeft)),
      leftovers(std::make_shared<Account>(supervisor.leftovers)),
      disk(supervisor.pool),
      lookups(supervisor.pool),
      audit_(supervisor.timer(), [this] { audit(); }),
      checkLeftovers_(supervisor.timer(), [this] { checkLeftovers(); }),
      root_(std::make_unique<Context>(*this, nullptr, spec.script, spec.limits, spec.permissions, std::move(onEnd))),
      compiled(root_->memory().account(), root_->memory().tightestLimit().bytes() / 8) {
  leftovers->onGrowth = [this](int64_t /*movedBytes*/) { checkLeftovers_.setIn(kLeftoversDelay); };
  supervisor.tabs.insert(this);
  root_->start(nullptr);
}

Tab::~Tab() {
  supervisor.tabs.erase(this);
  for (const Context* member : root_->family()) supervisor.contexts.erase(member->id());
  leftovers->onGrowth = nullptr;
}

std::string Tab::refusalOfWorker() const {
  // Those on their way out get room of their own, since terminate() must free a place at once.
  const size_t most = spec.maxContexts.value_or(SIZE_MAX / 4);
  if (liveContexts < most && contexts < (2 * most) + 1024) return "";
  return fmt::format("the tab already has {} contexts; {} changes this limit", most,
                     spec.isHosted ? "limits.contexts" : "--max-contexts");
}

std::string Tab::outputComplaint() const {
  return fmt::format("it printed more than {}; {} changes this limit", formatSize(*spec.output.maxBytes),
                     spec.isHosted ? "limits.outputBytes" : "--max-output");
}

void Tab::auditSoon() { audit_.setIn(kAuditDelay); }

void Tab::audit() {
  const auto end = Clock::now() + kAuditSlice;
  bool measuredAny = false;
  for (Context* context : root_->family()) {
    if (measuredAny && Clock::now() > end) return audit_.setIn(4 * kAuditSlice);
    measuredAny = context->memory().measureIfStale() || measuredAny;
  }
}

void Tab::checkLeftovers() {
  // When all tabs together have left much, each gets no more than its share of that.
  const int64_t room = supervisor.ceiling.bytes() / 6;
  const int64_t share = supervisor.leftovers->used() > room ? room / std::ssize(supervisor.tabs) : room;
  const int64_t limit = std::min(spec.limits.memory.value_or(share), share);
  if (leftovers->used() <= limit + MemoryLimit::slackFor(limit)) return;
  root_->stop(Reason::kMemory,
              fmt::format("its ended workers left more than {} of unread messages; {} changes this limit",
                          formatSize(limit), root_->nameOfLimit("--memory", "limits.memoryMb")));
}

}  // namespace bulkhead

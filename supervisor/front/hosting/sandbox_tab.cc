#include "supervisor/front/hosting/sandbox_tab.h"

#include "ipc/base/unix_socket.h"
#include "supervisor/base/violation.h"
#include "supervisor/front/hosting/hosting.h"
#include "supervisor/services/rpc/caller.h"
#include "supervisor/services/sharing/locks.h"

namespace bulkhead {
namespace {

/** A template's last call is ours, and collects its garbage. A server's short limits must not cut that off. */
Limits capsOnCalls(Limits caps, bool isTemplate) {
  constexpr std::chrono::seconds kFreezing{2};
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    const auto time = caps.time(info.limit);
    if (isTemplate && info.unit == ipc::Unit::kMs && time) caps.set(info.limit, (*time + kFreezing).count());
  }
  return caps;
}

/** What a template has that its forks could not share. Empty if there is nothing. */
std::string_view heldBy(Context& context, const Caller& caller) {
  if (context.tab().liveContexts() > 1) return "a worker";
  if (caller.socketPlaces > 0) return "a socket";
  if (*caller.tab.openFiles > 0) return "a file";
  if (context.locks() != nullptr && context.locks()->usesAnyLock()) return "a lock";
  if (!context.tab().blobUrls().empty()) return "a blob: URL that it has shared with a worker";
  if (context.portTable().regionCount() > 0) return "memory that it has shared with a worker";
  if (context.portTable().openCallsAllowed() > 0) {
    return "a BroadcastChannel, a port to a worker, or an Atomics.waitAsync";
  }
  return "";
}

}  // namespace

SandboxTab::SandboxTab(Client& client, uint32_t id, const Tab::Spec& spec, std::shared_ptr<FrozenTemplate> origin,
                       bool isLive)
    : HostedTab(client, id, asSandbox(spec, origin.get()), /*hasChannel=*/true),
      origin_(std::move(origin)),
      caps_(capsOnCalls(client.hosting().terms().limits, isTemplate())) {
  if (!isLive || isTemplate()) return;
  liveMeter_.emplace(*slot_, spec.limits.time(Limit::kCpu));
  showsClock_ = true;
}

SandboxTab::~SandboxTab() noexcept {
  if (frozen_) frozen_->spares().onZygoteDied = nullptr;
}

Tab::Spec SandboxTab::asSandbox(Tab::Spec spec, const FrozenTemplate* origin) {
  if (origin != nullptr) spec.kind = origin->kind();
  if (spec.script.label.empty()) spec.script.label = origin == nullptr ? "template" : "sandbox";
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    if (info.forCalls) spec.limits.set(info.limit, std::nullopt);
  }
  spec.wholeLines = true;
  return spec;
}

// Starting

kj::Promise<Forked> SandboxTab::fork(Context& context) {
  return origin_ ? origin_->spares().take(this) : supervisor().takeProcess(context.tab().spec().kind, nullptr);
}

void SandboxTab::completeJob(const Context& context, Caller& caller, uint64_t receipt,
                             wire::Supervisor::ReadyResults::Builder answer) {
  HostedTab::completeJob(context, caller, receipt, answer);
  answer.getJob().setRole(isTemplate() ? wire::Role::TEMPLATE : wire::Role::SANDBOX);
}

// Running

std::optional<Stint> SandboxTab::presentStint(const Context& context) const {
  return liveMeter_ ? Stint{.startedAt = context.startedAt()} : readCall(*slot_, caps_, *context.process());
}

void SandboxTab::onCpuTick() {
  HostedTab::onCpuTick();
  if (liveMeter_) return liveMeter_->onCpuTick(tab()->root());
  // Whatever wakes the code of a call that has been interrupted, the sandbox is to find it running.
  if (showsClock_ || slot_->overrunSerial != 0) tab()->root().process()->ask(ipc::Vitals::kCheckCalls);
}

// Becoming a template

void SandboxTab::freeze(Context& context, Caller& caller, uint64_t receipt, wire::Handed::Builder answer) {
  require(isTemplate() && !keepsProcess(), "it is no template");
  answer.setReceipt(caller.renewReceipt(receipt));
  if (const auto held = heldBy(context, caller); !held.empty()) {
    return ipc::Failure{.code = EBUSY, .reason = std::string(held)}.write(answer.initFailure());
  }
  auto [ours, theirs] = ipc::socketPair(SOCK_SEQPACKET);
  forkSocket_ = kj::mv(ours);
  const auto socket = std::make_shared<kj::AutoCloseFd>(kj::mv(theirs));
  caller.hand({socket->get()}, socket);
}

void SandboxTab::keep(std::unique_ptr<Process> process) {
  frozen_ = std::make_shared<FrozenTemplate>(supervisor(), tab()->spec().kind, std::move(process), kj::mv(forkSocket_));
  frozen_->spares().onZygoteDied = [this] { stop(Reason::kCrashed, "its process died"); };
}

// Ending

void SandboxTab::stop(Reason reason, std::string error) {
  if (frozen_) {
    frozen_->spares().onZygoteDied = nullptr;
    supervisor().destroyLater(std::make_unique<std::shared_ptr<FrozenTemplate>>(std::move(frozen_)));
    // The rest of its tab's end is still to come.
    if (tab() != nullptr) return sendEnd({.reason = reason, .exitCode = 3, .error = std::move(error)});
  }
  const bool isIdleAndAlone = reason == Reason::kCompleted && tab() != nullptr && tab()->root().isRunning() &&
                              !tab()->hasHadWorkers() && !keepsProcess();
  HostedTab::stop(reason, std::move(error));
  // It has nothing left to say, so its host need not wait while the kernel takes its memory apart.
  if (isIdleAndAlone) sendEnd(outcomeSoFar());
}

void SandboxTab::onEnd(const Outcome& outcome) {
  if (!frozen_) return HostedTab::onEnd(outcome);
  dropTab();
  send([](wire::Event::Builder event) { event.setFrozen(); });
}

}  // namespace bulkhead

#pragma once

#include "supervisor/front/hosting/call_limits.h"
#include "supervisor/front/hosting/frozen_template.h"
#include "supervisor/front/hosting/hosted_tab.h"
#include "supervisor/front/hosting/live_meter.h"

namespace bulkhead {

/** A tab that its host calls through a channel. One without an `origin` goes on to be a template. */
class SandboxTab final : public HostedTab {
 public:
  SandboxTab(Client& client, uint32_t id, const Tab::Spec& spec, std::shared_ptr<FrozenTemplate> origin, bool isLive);
  ~SandboxTab() noexcept override;
  KJ_DISALLOW_COPY_AND_MOVE(SandboxTab);

  /** Null unless it is a template that is ready to be forked. */
  const std::shared_ptr<FrozenTemplate>& frozen() const { return frozen_; }

  void stop(Reason reason, std::string error) override;
  bool isTemplate() const override { return origin_ == nullptr; }

 private:
  static Tab::Spec asSandbox(Tab::Spec spec, const FrozenTemplate* origin);

  kj::Promise<Forked> fork(Context& context) override;
  Lineage lineage() const override {
    return {.inheritedBytes = origin_ ? origin_->bytes() : 0, .willFork = isTemplate()};
  }
  void completeJob(const Context& context, Caller& caller, uint64_t receipt,
                   wire::Supervisor::ReadyResults::Builder answer) override;
  std::optional<Stint> presentStint(const Context& context) const override;
  void onCpuTick() override;
  bool isProgram() const override { return false; }
  void haltWorkers() override { setResting(true); }
  void freeze(Context& context, Caller& caller, uint64_t receipt, wire::Handed::Builder answer) override;
  bool keepsProcess() const override { return forkSocket_.get() >= 0; }
  void keep(std::unique_ptr<Process> process) override;
  void onEnd(const Outcome& outcome) override;

  std::shared_ptr<FrozenTemplate> origin_;
  Limits caps_;
  std::optional<LiveMeter> liveMeter_;
  kj::AutoCloseFd forkSocket_;
  std::shared_ptr<FrozenTemplate> frozen_;
};

}  // namespace bulkhead

#pragma once

#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {

/** One `exec`. The supervisor enforces all of its limits. It has a channel only if its host supplies something. */
class Program final : public HostedSandbox {
 public:
  Program(const std::shared_ptr<Hub>& hub, ExecOptions& options)
      : HostedSandbox(hub, Role::kProgram, specOf(options, hub->caps(), options.filename, options.args), options) {}

  ~Program() noexcept override = default;

  void run(const ExecOptions& options, Done<ExecResult> done, const Blocking* blocking);

 private:
  void onEvent(Event& event) override;

  Result<ExecResult> takeResult();

  ExecResult result_;
  /** The list of its files, once it has ended. */
  kj::AutoCloseFd files_;
  Gauge::Entry work_ = hub_->tally().otherWork.enter();
};

}  // namespace bulkhead::core

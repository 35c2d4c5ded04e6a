#pragma once

#include "clients/cpp/core/hosted.h"

namespace bulkhead::core {

/** One `exec`. The supervisor enforces all of its limits. */
class Program final : public Hosted {
 public:
  using Hosted::Hosted;

  void run(const ExecOptions& options, Done<ExecResult> done, const Blocking* blocking);

 private:
  void onEvent(Event& event) override;
  bool step(Lock& lock) override;
  bool isQuiet() const override { return isSettled_; }
  bool awaitsSupervisor() const override { return !ending_; }
  void onStopRequested() override;
  void onInterrupted() override { onStopRequested(); }

  Result<ExecResult> takeResult();

  Completion<ExecResult> done_;
  StopWatch watch_;
  ExecResult result_;
  bool isCancelled_ = false;
  bool isSettled_ = false;
};

}  // namespace bulkhead::core

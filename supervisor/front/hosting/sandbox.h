#pragma once

#include "supervisor/front/hosting/call_limits.h"
#include "supervisor/front/hosting/hosted.h"
#include "supervisor/front/hosting/template.h"
#include "supervisor/tabs/driver.h"

namespace bulkhead {

/** A tab that its host calls through a channel. One without an `origin` goes on to be a template. */
class Sandbox final : public Hosted, Embedding {
 public:
  Sandbox(Client& client, uint32_t id, Tab::Spec spec, std::shared_ptr<Template> origin);
  ~Sandbox() noexcept override;
  KJ_DISALLOW_COPY_AND_MOVE(Sandbox);

  /** Null unless it is a template that is ready to be forked. */
  const std::shared_ptr<Template>& frozen() const { return frozen_; }

  void stop(Reason reason, std::string error) override;
  void setResting(bool resting) override;
  bool isTemplate() const override { return origin_ == nullptr; }

 private:
  static Tab::Spec asSandbox(Tab::Spec spec, Embedding& embedding, bool isTemplate);

  kj::Promise<Forked> takeProcess() override;
  int64_t inheritedBytes() const override { return origin_ ? origin_->bytes() : 0; }
  std::array<kj::AutoCloseFd, 2> takeChannel() override { return std::move(channel_); }
  void onRunning(Context& context) override;
  bool isResting() const override { return isResting_; }
  std::optional<Stint> presentCall() const override { return readCall(*slot_, caps_); }
  kj::AutoCloseFd beginFreezing() override;
  bool isFreezing() const override { return forkSocket_.get() >= 0; }
  void onFrozen(std::unique_ptr<Process> process) override;
  void onEnd(const Outcome& outcome) override;

  void openChannel();

  std::shared_ptr<Template> origin_;
  std::shared_ptr<const ipc::CallSlot> slot_;
  Limits caps_;
  /** The sandbox's end and the host's, until each is handed over. */
  std::array<kj::AutoCloseFd, 2> channel_;
  ClientSocket::Descriptors hostChannel_;
  bool isResting_ = false;
  kj::AutoCloseFd forkSocket_;
  std::shared_ptr<Template> frozen_;
};

}  // namespace bulkhead

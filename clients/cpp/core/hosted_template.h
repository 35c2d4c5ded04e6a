#pragma once

#include "clients/cpp/core/hosted_sandbox.h"

namespace bulkhead::core {

/** It has opened when it is frozen. Sandboxes that are asked for before that wait for it. */
class HostedTemplate final : public HostedSandbox, public Template {
 public:
  /** If it `expectsCells`, it does the first-time work of reading one, which takes a while. */
  HostedTemplate(const std::shared_ptr<Hub>& hub, TemplateOptions options, bool expectsCells);

  void make(Done<void> done, const Blocking* blocking);
  bool isReady() const;

  void spawn(SandboxOptions options, Done<std::shared_ptr<Sandbox>> done, const Blocking* blocking) override;
  void close(Done<Outcome> done, const Blocking* blocking) override { HostedSandbox::close(std::move(done), blocking); }

 private:
  void onOpeningOver() override;

  void adopt(const std::shared_ptr<HostedSandbox>& child, const Blocking* blocking);
  void launch(HostedSandbox& child);

  std::vector<std::shared_ptr<HostedSandbox>> waiting_;
};

/** Turns a `done` that wants the thing itself into one for its `open`. The thing keeps it, so it must not be held. */
template <typename Interface, typename Thing>
Done<void> handOver(const std::shared_ptr<Thing>& thing, Done<std::shared_ptr<Interface>> done) {
  return [weak = std::weak_ptr(thing), done = std::move(done)](Result<void>&& result) mutable {
    done(std::move(result).transform([&]() -> std::shared_ptr<Interface> { return weak.lock(); }));
  };
}

}  // namespace bulkhead::core

#include "clients/cpp/core/hosted_template.h"
#include "clients/cpp/core/program.h"

namespace bulkhead::core {
namespace {

class HubRuntime final : public Runtime {
 public:
  explicit HubRuntime(Peer peer) : hub_(std::make_shared<Hub>(std::move(peer))) {}

  ~HubRuntime() override {
    hub_->close();
    hub_->join();
    hub_->abandon();
  }

  void spawn(SandboxOptions options, Done<std::shared_ptr<Sandbox>> done, const Blocking* blocking) override {
    hub_->checkProcess();
    bareTemplate()->spawn(std::move(options), std::move(done), blocking);
  }

  void makeTemplate(TemplateOptions options, Done<std::shared_ptr<Template>> done, const Blocking* blocking) override {
    hub_->checkProcess();
    const auto made = std::make_shared<HostedTemplate>(hub_, std::move(options));
    made->make(handOver(made, std::move(done)), blocking);
  }

  void exec(const ExecOptions& options, Done<ExecResult> done, const Blocking* blocking) override {
    hub_->checkProcess();
    std::make_shared<Program>(hub_)->run(options, std::move(done), blocking);
  }

  int descriptor() const override { return hub_->descriptor(); }
  void poll() override { std::shared_ptr(hub_)->poll(); }
  bool spin() override { return hub_->spin(); }
  bool isPending() const override { return hub_->isPending(); }
  void close() override { hub_->close(); }
  void join() override { hub_->join(); }
  int pid() const override { return hub_->pid(); }

 private:
  std::shared_ptr<HostedTemplate> bareTemplate() {
    // In a host that has not polled for a while, news of its end may be waiting.
    hub_->exchange();
    const std::scoped_lock lock(mutex_);
    if (!bare_ || bare_->isClosed()) {
      bare_ = std::make_shared<HostedTemplate>(hub_, TemplateOptions{});
      bare_->make([](Result<void>&&) {}, nullptr);
    }
    return bare_;
  }

  const std::shared_ptr<Hub> hub_;
  std::mutex mutex_;
  std::shared_ptr<HostedTemplate> bare_;
};

}  // namespace

std::shared_ptr<Runtime> Runtime::start(const StartOptions& options) {
  return std::make_shared<HubRuntime>(startPeer(options));
}

std::shared_ptr<Runtime> Runtime::connect(const std::string& path) {
  return std::make_shared<HubRuntime>(connectToPeer(path));
}

}  // namespace bulkhead::core

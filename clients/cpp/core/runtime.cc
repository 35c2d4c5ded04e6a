#include <poll.h>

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
    const auto bare = bareTemplate(options.isNode);
    bare->spawn(std::move(options), std::move(done), blocking);
  }

  void makeTemplate(TemplateOptions options, Done<std::shared_ptr<Template>> done, const Blocking* blocking) override {
    hub_->checkProcess();
    const auto made = std::make_shared<HostedTemplate>(hub_, std::move(options), /*expectsCells=*/true);
    made->make(handOver(made, std::move(done)), blocking);
  }

  void exec(ExecOptions options, Done<ExecResult> done, const Blocking* blocking) override {
    hub_->checkProcess();
    std::make_shared<Program>(hub_, options)->run(options, std::move(done), blocking);
  }

  int descriptor() const override { return hub_->descriptor(); }
  void poll() override { std::shared_ptr(hub_)->poll(); }
  bool spin() override { return hub_->spin(); }
  bool isPending() const override { return hub_->tally().pending.count() > 0; }
  Stats stats() const override { return hub_->stats(); }
  void beginDraining() override { hub_->tally().isDraining = true; }
  bool isBusy() const override { return hub_->tally().openCalls.count() + hub_->tally().otherWork.count() > 0; }
  void serve(const std::stop_token& stop) override {
    const std::stop_callback wake(stop, [this] {
      if (!hub_->isInForkedChild()) hub_->wakeAt(Clock::now());
    });
    while (!stop.stop_requested() || isPending()) {
      pollfd watched{.fd = descriptor(), .events = POLLIN, .revents = 0};
      ::poll(&watched, 1, -1);
      do poll();
      while (spin());
    }
  }
  void close() override { hub_->close(); }
  void join() override { hub_->join(); }
  int pid() const override { return hub_->pid(); }

 private:
  /** The templates of one kind that have no set-up. Only a runtime that gets cells pays for one that expects them. */
  struct Bare {
    std::shared_ptr<HostedTemplate> plain;
    std::shared_ptr<HostedTemplate> forCells;
  };

  std::shared_ptr<HostedTemplate> bareTemplate(bool isNode) {
    // In a host that has not polled for a while, news of its end may be waiting.
    hub_->exchange();
    const std::scoped_lock lock(mutex_);
    const bool expectsCells = hub_->tally().hasSeenCell;
    Bare& bare = bare_.at(isNode ? 1 : 0);
    std::shared_ptr<HostedTemplate>& wanted = expectsCells ? bare.forCells : bare.plain;
    if (expectsCells && bare.plain && bare.plain->isReady())
      std::exchange(bare.plain, nullptr)->close(nullptr, nullptr);
    if (!wanted || wanted->isClosed()) {
      TemplateOptions options;
      options.isNode = isNode;
      wanted = std::make_shared<HostedTemplate>(hub_, std::move(options), expectsCells);
      wanted->make([](Result<void>&&) {}, nullptr);
    }
    return wanted;
  }

  const std::shared_ptr<Hub> hub_;
  std::mutex mutex_;
  std::array<Bare, 2> bare_;
};

}  // namespace

void Runtime::drain(double milliseconds) {
  beginDraining();
  for (const auto start = Clock::now(); isBusy() && Milliseconds(Clock::now() - start).count() < milliseconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::shared_ptr<Runtime> Runtime::start(const StartOptions& options) {
  return std::make_shared<HubRuntime>(startPeer(options));
}

std::shared_ptr<Runtime> Runtime::connect(const std::string& path) {
  return std::make_shared<HubRuntime>(connectToPeer(path));
}

}  // namespace bulkhead::core

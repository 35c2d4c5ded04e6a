#include "supervisor/tabs/shared_worker.h"

#include <fmt/format.h>

#include "ipc/sharing/sharing.capnp.h"
#include "supervisor/base/violation.h"
#include "supervisor/tabs/codec.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

using namespace std::chrono_literals;

/** In a tab's whole life, because each has a budget of its own. */
constexpr int64_t kMostStarts = 16;
/** Also of those that other tabs have started. */
constexpr size_t kMostConnections = 256;
/** For what its last tab has sent. Waits for a core do not count. */
constexpr Duration kGrace = 1s;

std::string labelOf(const SharedWorkerKey& key) {
  const bool isFile = key.url.starts_with("file:");
  const std::string name = !key.name.empty() || !isFile ? key.name : key.url.substr(key.url.rfind('/') + 1);
  return name.empty() ? "a shared worker" : "the shared worker " + toLabel(name);
}

/** Why the tab may not connect, or nothing if it may. */
std::string refusalFor(Tab& client, bool wouldStart) {
  const Tab::Spec& spec = client.spec();
  if (spec.isHosted) return "a host program's sandbox has no shared workers; use a Worker";
  if (spec.isCaptured && !spec.origin->isShared) {
    return "with --capture it needs --same-origin, since its own budget would add to the tab's; use a Worker";
  }
  if (client.sharing().workers.size() >= kMostConnections) {
    return fmt::format("a tab may connect to at most {} shared workers", kMostConnections);
  }
  // Some of those may be lost for good, in a ring of ports that were sent through each other.
  if (const int64_t most = client.mostLeftovers(); spec.origin->leftovers && spec.origin->leftovers->used() > most) {
    return client.root().blame(Limit::kMemory,
                               fmt::format("ended tabs left more than {} of unread messages", formatSize(most)));
  }
  if (!wouldStart) return "";
  if (client.sharing().starts >= kMostStarts) {
    return fmt::format("a tab may start at most {} shared workers", kMostStarts);
  }
  const int64_t contexts = spec.limits.amount(Limit::kContexts).value_or(INT64_MAX);
  if (client.sharing().starts + 1 < contexts) return "";
  return client.root().blame(Limit::kContexts, fmt::format("the tab has already started {} contexts", contexts));
}

class Service final : public wire::SharedWorkers::Server {
 public:
  explicit Service(Context& context) : context_(context) {}

 private:
  kj::Promise<void> connect(ConnectContext call) override {
    // A worker may have fewer grants than the shared worker that it would reach.
    require(context_.isTab() && context_.tab().sharing().self == nullptr, "it is a worker, and has no shared workers");
    const auto params = call.getParams();
    SharedWorker::connect(context_.tab(), params.getPort(),
                          {.url = decodeName(params.getUrl()), .name = decodeName(params.getName())});
    return kj::READY_NOW;
  }

  Context& context_;
};

}  // namespace

kj::Own<capnp::Capability::Server> serveSharedWorkers(Context& context) { return kj::heap<Service>(context); }

// Connecting

void SharedWorker::connect(Tab& client, ipc::PortId port, const SharedWorkerKey& key) {
  End& end = client.root().portTable().openWorkerChannel(port);
  if (client.root().isStopping()) return client.switchboard().close(end);
  const auto& running = client.spec().origin->sharedWorkers;
  const auto found = running.find(key);
  if (std::string refusal = refusalFor(client, found == running.end()); !refusal.empty()) {
    const Outcome outcome{.reason = Reason::kError, .exitCode = 1, .error = std::move(refusal), .started = false};
    return client.switchboard().close(end, {.outcome = outcome, .complaint = complaintAbout(labelOf(key), outcome)});
  }
  client.link();
  const auto worker =
      found != running.end() ? found->second->shared_from_this() : std::make_shared<SharedWorker>(client, key);
  worker->add(client, end);
}

SharedWorker::SharedWorker(Tab& starter, SharedWorkerKey key)
    : key_(std::move(key)),
      origin_(starter.spec().origin),
      grace_(starter.supervisor().timer(), [this] { checkGrace(); }) {
  starter.sharing().starts++;
  Tab::Spec spec = starter.spec();
  // Its script is its first message.
  spec.script = {.label = labelOf(key_), .name = key_.name, .format = wire::Format::CLASSIC};
  spec.input = nullptr;
  spec.wholeLines = true;
  spec.driver = this;
  tab_ = std::make_unique<Tab>(starter.supervisor(), std::move(spec), static_cast<OutputSink&>(*this),
                               [this](const Outcome& outcome) { onEnd(outcome); });
  tab_->sharing().self = this;
  tab_->link();
  const auto ends = tab_->switchboard().openChannel(tab_->root().memory().account());
  ours_ = ends[0];
  theirs_ = ends[1];
  ours_->reader = [this] { onVerdict(); };
  tab_->root().portTable().borrow(wire::OWNER_PORT, *theirs_);
  origin_->sharedWorkers[key_] = this;
}

SharedWorker::~SharedWorker() noexcept = default;

void SharedWorker::completeJob(const Context& /*context*/, Caller& /*caller*/, uint64_t /*receipt*/,
                               wire::Supervisor::ReadyResults::Builder answer) {
  answer.getJob().setRole(wire::Role::WORKER);
}

Switchboard& SharedWorker::switchboard() const { return clients_.front().tab->switchboard(); }

void SharedWorker::add(Tab& client, End& end) {
  client.sharing().workers.push_back(shared_from_this());
  clients_.push_back({.tab = &client, .end = &end});
  end.reader = [this, &end] { passOn(end); };
  if (verdict_) switchboard().send(end, verdict_);
}

void SharedWorker::passOn(End& from) {
  for (Entry& entry : std::exchange(from.queue, {})) {
    // A lane has one writer, and would cut off the messages of the other tabs.
    if (std::holds_alternative<std::shared_ptr<const QueuedMessage>>(entry)) {
      switchboard().send(*ours_, std::move(entry));
    }
  }
  from.reader = [this, &from] { passOn(from); };
}

void SharedWorker::onVerdict() {
  const auto* message = std::get_if<std::shared_ptr<const QueuedMessage>>(&ours_->queue.front());
  // A port can have only one receiver.
  if (message == nullptr || !(*message)->ports.empty()) return;
  verdict_ = *message;
  for (const Client& client : clients_) switchboard().send(*client.end, verdict_);
}

// Output

void SharedWorker::write(ipc::Stream stream, std::string_view text) {
  clients_.front().tab->sink().write(stream, text);
}

bool SharedWorker::isFull() { return clients_.front().tab->sink().isFull(); }

kj::Promise<void> SharedWorker::whenRoom() { return clients_.front().tab->sink().whenRoom(); }

// Ending

kj::Promise<void> SharedWorker::leaveAll(Tab& client, bool ifPatient) {
  auto ends = kj::heapArrayBuilder<kj::Promise<void>>(client.sharing().workers.size());
  for (const auto& worker : client.sharing().workers) ends.add(worker->leave(client, ifPatient));
  return kj::joinPromises(ends.finish());
}

kj::Promise<void> SharedWorker::leave(Tab& client, bool ifPatient) {
  if (!isInUse()) return kj::READY_NOW;
  if (clients_.size() > 1) {
    const auto leaving = std::ranges::find(clients_, &client, &Client::tab);
    client.switchboard().close(*leaving->end);
    clients_.erase(leaving);
    return kj::READY_NOW;
  }
  origin_->sharedWorkers.erase(key_);
  switchboard().close(*std::exchange(ours_, nullptr));
  Context& root = tab_->root();
  auto [promise, ended] = kj::newPromiseAndFulfiller<void>();
  abandonment_.emplace(Clock::now(), root.familyWaitTime(), kj::mv(ended));
  if (ifPatient) {
    grace_.setIn(kGrace);
    tab_->idleness().reconsider();
  } else {
    root.stop(Reason::kTerminated, "");
  }
  return kj::mv(promise);
}

void SharedWorker::checkGrace() {
  Context& root = tab_->root();
  if (root.isStopping()) return;
  const Duration waited = root.familyWaitTime() - abandonment_->waitedBefore;
  const Duration left = kGrace - (Clock::now() - abandonment_->at - waited);
  if (left > 0ms) return grace_.setIn(std::max<Duration>(left, 10ms));
  root.stop(Reason::kTerminated, "");
}

void SharedWorker::onEnd(const Outcome& outcome) {
  grace_.cancel();
  const std::string& label = tab_->spec().script.label;
  const std::string complaint = complaintAbout(label, outcome);
  // Here, since its tabs may be gone. One that never started is theirs to report.
  if (outcome.started && !complaint.empty()) write(ipc::Stream::kErr, complaint + '\n');
  // A stop is no failure, but must not hide one that came before it.
  const bool wasStopped = isLimit(outcome.reason) || outcome.reason == Reason::kTerminated;
  const auto cause = wasStopped ? tab_->root().firstUnheardAccident() : outcome;
  if (outcome.started && cause && !cause->error.empty()) {
    failure_ = {.reason = cause->reason, .error = fmt::format("{} failed: {}", label, cause->error)};
  }
  cpuTime_ = outcome.cpu;
  peakBytes_ = outcome.peakBytes;

  for (const Client& client : clients_) switchboard().close(*client.end, {.outcome = outcome, .complaint = complaint});
  if (abandonment_) {
    abandonment_->ended->fulfill();
  } else {
    origin_->sharedWorkers.erase(key_);
    switchboard().close(*ours_);
  }
  switchboard().close(*theirs_);
  clients_.clear();
  verdict_ = nullptr;
  Supervisor& supervisor = tab_->supervisor();
  supervisor.destroyLater(std::move(tab_));
}

}  // namespace bulkhead

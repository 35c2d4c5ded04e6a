#include "supervisor/front/hosting/hosted_tab.h"

#include <fcntl.h>

#include "ipc/base/unix_socket.h"
#include "ipc/embedding/channel.h"
#include "supervisor/front/hosting/host_files.h"
#include "supervisor/front/hosting/hosting.h"
#include "supervisor/process/procfs.h"
#include "supervisor/services/rpc/caller.h"

namespace bulkhead {
namespace {

constexpr size_t kLargestOutput = ipc::kMaxPacketBytes / 2;

void encode(const Outcome& outcome, wire::Usage::Builder usage) {
  usage.setCpuMs(Milliseconds(outcome.cpu).count());
  usage.setWallMs(Milliseconds(outcome.wall).count());
  usage.setPeakBytes(outcome.peakBytes);
}

}  // namespace

HostedTab::HostedTab(Client& client, uint32_t id, Tab::Spec spec, bool hasChannel)
    : slot_(client.callSlot(id)),
      hosting_(client.hosting()),
      client_(&client),
      id_(id),
      spec_(std::move(spec)),
      folder_(spec_.mounts.folder),
      hasChannel_(hasChannel) {
  spec_.driver = this;
  slot_->waited = slot_->ownClock = slot_->memoryBytes = 0;
  slot_->overrunSerial = 0;
}

HostedTab::~HostedTab() noexcept = default;

Supervisor& HostedTab::supervisor() const { return hosting_.supervisor(); }

void HostedTab::start() {
  tab_ = std::make_unique<Tab>(supervisor(), std::move(spec_), static_cast<OutputSink&>(*this),
                               [this](const Outcome& outcome) { onEnd(outcome); });
}

kj::Promise<Forked> HostedTab::takeProcess(Context& context) {
  return fork(context).then([this](Forked forked) -> Forked {
    try {
      if (forked && hasChannel_) openChannel();
      return forked;
    } catch (const std::system_error& error) {
      return std::unexpected(error.what());
    }
  });
}

void HostedTab::openChannel() {
  auto memory = ipc::createMemory("bulkhead-channel", ipc::Channel::kMemoryBytes);
  auto [hosts, sandboxes] = ipc::socketPair(SOCK_STREAM | SOCK_NONBLOCK);
  hostChannel_.emplace_back(checked(fcntl(memory, F_DUPFD_CLOEXEC, 0), "fcntl"));
  hostChannel_.push_back(kj::mv(hosts));
  channel_ = {kj::mv(memory), kj::mv(sandboxes)};
}

void HostedTab::onRunning() {
  tab_->root().timeMeter().onTick = [this] { onCpuTick(); };
  showMemory();
  send([](wire::Event::Builder event) { event.setOpened(); }, std::move(hostChannel_));
}

void HostedTab::completeJob(const Context& context, Caller& caller, uint64_t receipt,
                            wire::Supervisor::ReadyResults::Builder answer) {
  Driver::completeJob(context, caller, receipt, answer);
  if (!hasChannel_) return;
  answer.setReceipt(caller.renewReceipt(receipt));
  const auto channel = std::make_shared<std::array<kj::AutoCloseFd, 2>>(std::move(channel_));
  caller.hand({channel->begin(), channel->end()}, channel);
}

void HostedTab::onCpuTick() {
  showMemory();
  if (showsClock_) showClock();
}

void HostedTab::checkCalls() {
  if (!tab_ || !tab_->root().isRunning()) return;
  showsClock_ = true;
  Process& process = *tab_->root().process();
  // A wait for a core shows only once it is over, so otherwise this is left to the next tick.
  if (!isRunnable(process.pid())) showClock();
  process.ask(ipc::Vitals::kCheckCalls);
}

void HostedTab::showClock() {
  if (client_ == nullptr) return;
  const Duration waited = tab_->root().process()->waitTime();
  slot_->waited = waited.count();
  slot_->ownClock = ipc::toTicks(Clock::now() - waited);
}

void HostedTab::showMemory() {
  // Without a client, the slot may be another's by now.
  if (client_ == nullptr) return;
  int64_t bytes = 0;
  for (const Context* member : tab_->root().family()) bytes += member->memory().bytes();
  slot_->memoryBytes = bytes;
}

void HostedTab::serveFile(wire::Request::File::Reader request, const ClientSocket::Descriptors& descriptors) {
  auto answer = serveHost(folder_.get(), request, descriptors);
  const auto fill = [&](wire::Event::Builder event) {
    auto file = event.initFile();
    if (answer) return;
    file.setCode(answer.error().code);
    file.setMessage(ipc::toWire(answer.error().reason));
  };
  send(fill, answer ? std::move(*answer) : ClientSocket::Descriptors());
  if (tab_) showMemory();
}

void HostedTab::stop(Reason reason, std::string error) {
  if (tab_) return tab_->root().stop(reason, std::move(error));
  HostedTab::onEnd({.reason = reason, .exitCode = 3, .error = std::move(error)});
}

void HostedTab::abandon() {
  client_ = nullptr;
  stop(Reason::kTerminated, "its host has gone");
}

void HostedTab::onEnd(const Outcome& outcome) {
  sendEnd(outcome);
  dropTab();
  hosting_.retire(*this);
}

void HostedTab::dropTab() {
  usages_ = kj::READY_NOW;
  if (tab_) supervisor().destroyLater(std::move(tab_));
}

void HostedTab::send(const Client::Fill& fill, ClientSocket::Descriptors descriptors) {
  if (client_ != nullptr) client_->send(id_, fill, std::move(descriptors));
}

void HostedTab::sendEnd(const Outcome& outcome) {
  if (client_ == nullptr) return;
  if (outcome.reason == Reason::kError && !outcome.started) {
    client_->refuse(id_, {.why = wire::Refusal::FAILED, .message = "it could not start: " + outcome.error});
  } else {
    send(
        [&](wire::Event::Builder event) {
          auto ended = event.initEnded();
          ended.setReason(ipc::toWire(std::string(nameOf(outcome.reason))));
          ended.setExitCode(outcome.reason == Reason::kCompleted ? 0 : outcome.exitCode);
          ended.setError(ipc::toWire(outcome.error));
          ended.setStack(ipc::toWire(outcome.stack));
          encode(outcome, ended.initUsage());
        },
        folder_ && isProgram() ? packFiles(*folder_) : ClientSocket::Descriptors());
  }
  std::exchange(client_, nullptr)->forget(id_);
}

Outcome HostedTab::outcomeSoFar() const {
  Context& root = tab_->root();
  return {.cpu = root.familyCpuTime(), .wall = Clock::now() - root.startedAt(), .peakBytes = root.memory().peakBytes()};
}

void HostedTab::sendUsage() {
  // One that is ending answers with `ended`.
  if (!tab_ || !tab_->root().isRunning()) return;
  usages_ = usages_.then([this] { return tab_->output().drainAll(); })
                .then([this] {
                  if (!tab_->root().isRunning()) return;
                  tab_->root().memory().sample();
                  showMemory();
                  send([&](wire::Event::Builder event) { encode(outcomeSoFar(), event.initUsage()); });
                })
                .eagerlyEvaluate(nullptr);
}

void HostedTab::write(ipc::Stream stream, std::string_view text) {
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), kLargestOutput))) {
    send([&](wire::Event::Builder event) {
      auto output = event.initOutput();
      output.setIsError(stream == ipc::Stream::kErr);
      output.setBytes(ipc::toWire(asBytes(text.substr(0, kLargestOutput))));
    });
  }
}

}  // namespace bulkhead

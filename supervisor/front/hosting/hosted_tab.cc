#include "supervisor/front/hosting/hosted_tab.h"

#include "supervisor/front/hosting/hosting.h"

namespace bulkhead {
namespace {

constexpr size_t kLargestOutput = ipc::kMaxPacketBytes / 2;

void encode(const Outcome& outcome, wire::Usage::Builder usage) {
  usage.setCpuMs(Milliseconds(outcome.cpu).count());
  usage.setWallMs(Milliseconds(outcome.wall).count());
  usage.setPeakBytes(outcome.peakBytes);
}

}  // namespace

HostedTab::HostedTab(Client& client, uint32_t id, Tab::Spec spec)
    : hosting_(client.hosting()), client_(&client), id_(id), spec_(std::move(spec)) {}

HostedTab::~HostedTab() noexcept = default;

Supervisor& HostedTab::supervisor() const { return hosting_.supervisor(); }

void HostedTab::start() {
  tab_ = std::make_unique<Tab>(supervisor(), std::move(spec_), static_cast<OutputSink&>(*this),
                               [this](const Outcome& outcome) { onEnd(outcome); });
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
    send([&](wire::Event::Builder event) {
      auto ended = event.initEnded();
      ended.setReason(ipc::toWire(std::string(nameOf(outcome.reason))));
      ended.setExitCode(outcome.reason == Reason::kCompleted ? 0 : outcome.exitCode);
      ended.setError(ipc::toWire(outcome.error));
      ended.setStack(ipc::toWire(outcome.stack));
      encode(outcome, ended.initUsage());
    });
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

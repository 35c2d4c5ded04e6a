#include "supervisor/front/hosting/sandbox.h"

#include <fcntl.h>

#include "ipc/base/unix_socket.h"
#include "ipc/embedding/channel.h"
#include "supervisor/front/hosting/hosting.h"

namespace bulkhead {
namespace {

/** A template's last call is ours, and collects its garbage. A server's short limits must not cut that off. */
Limits capsOnCalls(Limits caps, bool isTemplate) {
  constexpr std::chrono::seconds kFreezing{2};
  for (auto* time : {&caps.cpu, &caps.wall, &caps.block}) {
    if (isTemplate && *time) **time += kFreezing;
  }
  return caps;
}

}  // namespace

Sandbox::Sandbox(Client& client, uint32_t id, Tab::Spec spec, std::shared_ptr<Template> origin)
    : Hosted(client, id, asSandbox(std::move(spec), *this, origin == nullptr)),
      origin_(std::move(origin)),
      slot_(client.callSlot(id)),
      caps_(capsOnCalls(client.hosting().terms().limits, isTemplate())) {}

Sandbox::~Sandbox() noexcept {
  if (frozen_) frozen_->spares().onZygoteDied = nullptr;
}

Tab::Spec Sandbox::asSandbox(Tab::Spec spec, Embedding& embedding, bool isTemplate) {
  if (spec.script.label.empty()) spec.script.label = isTemplate ? "template" : "sandbox";
  // Times and logs count for each call.
  spec.limits = {.memory = spec.limits.memory};
  spec.output = {.wholeLines = true};
  spec.embedding = &embedding;
  return spec;
}

// Starting

kj::Promise<Forked> Sandbox::takeProcess() {
  auto taken = origin_ ? origin_->spares().take(this) : supervisor().spares.takeForTemplate();
  return taken.then([this](Forked forked) -> Forked {
    try {
      if (forked) openChannel();
      return forked;
    } catch (const std::system_error& error) {
      return std::unexpected(error.what());
    }
  });
}

void Sandbox::openChannel() {
  auto memory = ipc::createMemory("bulkhead-channel", ipc::Channel::kMemoryBytes);
  auto [hosts, sandboxes] = ipc::socketPair(SOCK_STREAM | SOCK_NONBLOCK);
  hostChannel_.emplace_back(checked(fcntl(memory, F_DUPFD_CLOEXEC, 0), "fcntl"));
  hostChannel_.push_back(kj::mv(hosts));
  channel_ = {kj::mv(memory), kj::mv(sandboxes)};
}

void Sandbox::onRunning(Context& context) {
  if (context.isTab()) {
    send([](wire::Event::Builder event) { event.setOpened(); }, std::move(hostChannel_));
  } else if (isResting_) {
    context.process()->setHalted(Halt::kResting, true);
  }
}

// Running

void Sandbox::setResting(bool resting) {
  if (tab() == nullptr || std::exchange(isResting_, resting) == resting) return;
  for (const Context* member : tab()->root().family()) {
    if (!member->isTab() && member->isRunning()) member->process()->setHalted(Halt::kResting, resting);
  }
}

kj::AutoCloseFd Sandbox::beginFreezing() {
  auto [ours, theirs] = ipc::socketPair(SOCK_SEQPACKET);
  forkSocket_ = kj::mv(ours);
  return kj::mv(theirs);
}

void Sandbox::onFrozen(std::unique_ptr<Process> process) {
  frozen_ = std::make_shared<Template>(supervisor(), std::move(process), kj::mv(forkSocket_));
  frozen_->spares().onZygoteDied = [this] { stop(Reason::kCrashed, "its process died"); };
}

// Ending

void Sandbox::stop(Reason reason, std::string error) {
  if (frozen_) {
    frozen_->spares().onZygoteDied = nullptr;
    supervisor().destroyLater(std::make_unique<std::shared_ptr<Template>>(std::move(frozen_)));
    // The rest of its tab's end is still to come.
    if (tab() != nullptr) return sendEnd({.reason = reason, .exitCode = 3, .error = std::move(error)});
  }
  const bool isIdleAndAlone = reason == Reason::kCompleted && tab() != nullptr && tab()->root().isRunning() &&
                              tab()->contexts == 1 && !isFreezing();
  Hosted::stop(reason, std::move(error));
  // It has nothing left to say, so its host need not wait while the kernel takes its memory apart.
  if (isIdleAndAlone) sendEnd(outcomeSoFar());
}

void Sandbox::onEnd(const Outcome& outcome) {
  if (!frozen_) return Hosted::onEnd(outcome);
  dropTab();
  send([](wire::Event::Builder event) { event.setFrozen(); });
}

}  // namespace bulkhead

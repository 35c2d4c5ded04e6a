#include "clients/cpp/core/hosted_template.h"

namespace bulkhead::core {

HostedTemplate::HostedTemplate(const std::shared_ptr<Hub>& hub, TemplateOptions options, bool expectsCells)
    : HostedSandbox(hub, Role::kTemplate, specOf(options, hub->caps()), options) {
  const std::string_view filename = options.filename.empty() ? std::string_view("setup.js") : options.filename;
  if (!options.setup.empty()) prepare({.kind = ipc::Frame::kLoad, .name = filename, .text = options.setup});
  prepare({.kind = ipc::Frame::kFreeze, .flags = expectsCells ? uint8_t{ipc::Frame::kExpectsCells} : uint8_t{0}});
}

void HostedTemplate::make(Done<void> done, const Blocking* blocking) {
  open(std::move(done), blocking, [this] {
    const Lock lock(mutex_);
    if (admit()) hub_->send(request::makeTemplate(*id_, spec_, std::move(fileList_)));
  });
}

bool HostedTemplate::isReady() const {
  const Lock lock(mutex_);
  return !isOpening() && !whyClosed();
}

void HostedTemplate::spawn(SandboxOptions options, Done<std::shared_ptr<Sandbox>> done, const Blocking* blocking) {
  hub_->checkProcess();
  if (options.isNode && !spec_.isNode)
    throw std::invalid_argument("a sandbox is of its template's kind: give the option node to the template");
  const auto child = std::make_shared<HostedSandbox>(hub_, std::move(options));
  child->open(handOver(child, std::move(done)), blocking, [&] { adopt(child, blocking); });
}

void HostedTemplate::adopt(const std::shared_ptr<HostedSandbox>& child, const Blocking* blocking) {
  Lock lock(mutex_);
  if (!isOpening()) return launch(*child);
  waiting_.push_back(child);
  if (blocking == nullptr) return;
  // Only the bare template gets here, and it has no callbacks of the user's, so any thread may drive it.
  Wait wait(*blocking);
  const auto isOver = [this] { return !isOpening(); };
  if (awaitTurn(lock, wait, isOver)) {
    const Driving driving(*this);
    drive(lock, wait, isOver);
  }
  if (wait.interruptedAt && std::erase(waiting_, child) > 0) {
    child->refuse({.reason = Reason::kTerminated, .message = "the wait was interrupted"});
  }
}

void HostedTemplate::onOpeningOver() {
  for (const auto& child : std::exchange(waiting_, {})) launch(*child);
}

/** Under this template's lock, so that its id cannot have become another's. */
void HostedTemplate::launch(HostedSandbox& child) {
  if (std::optional<CallFailure> why = whyClosed()) return child.refuse(std::move(*why));
  child.spawnFrom(*id_);
}

}  // namespace bulkhead::core

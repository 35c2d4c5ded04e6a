#include "supervisor/front/inspector/target.h"

#include <fmt/format.h>
#include <sys/random.h>

#include "supervisor/base/violation.h"
#include "supervisor/front/inspector/attachment.h"
#include "supervisor/front/inspector/inspector.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

constexpr auto kResumingMethods =
    std::to_array<std::string_view>({"Debugger.resume", "Debugger.stepOver", "Debugger.stepInto", "Debugger.stepOut"});
constexpr size_t kCommandBytes = 256;

std::string randomUuid() {
  std::array<uint16_t, 8> parts{};
  checked(getrandom(parts.data(), sizeof parts, 0), "getrandom");
  return fmt::format("{:04x}{:04x}-{:04x}-4{:03x}-{:04x}-{:04x}{:04x}{:04x}", parts[0], parts[1], parts[2],
                     parts[3] >> 4, (parts[4] >> 2) | 0x8000, parts[5], parts[6], parts[7]);
}

bool isEvent(std::string_view message, std::string_view method) {
  constexpr std::string_view kStart = R"({"method":")";
  return message.starts_with(kStart) && message.substr(kStart.size()).starts_with(fmt::format("{}\"", method));
}

}  // namespace

Target::Target(Inspector& inspector, Context& context)
    : inspector_(inspector), context_(context), secret_(randomUuid()), waiting_(inspector.breaks()) {
  introduceToOwners();
  updatePause();
  inspector.add(*this, context.isTab() || (waiting_ && sessions_.empty()));
}

Target::~Target() {
  inspector_.remove(*this);
  waiting_ = false;
  const auto sessions = std::exchange(sessions_, {});
  updatePause();
  for (const auto& [number, session] : sessions) session.attachment->onTargetEnded();
}

void Target::introduceToOwners() {
  std::vector<Attachment*> followers;
  for (const Context* owner = context_.owner(); owner != nullptr; owner = owner->owner()) {
    for (const auto& [number, session] : inspector_.targetOf(*owner)->sessions_) {
      if (session.attachment->followsWorkers()) followers.push_back(session.attachment);
    }
  }
  waiting_ = waiting_ || std::ranges::any_of(followers, &Attachment::holdsWorkers);
  for (Attachment* follower : followers) follower->follow(*this);
}

std::string Target::url() const {
  const Script& script = context_.script();
  return script.path.empty() || !script.url.empty() ? script.url : "file://" + script.path;
}

Duration Target::withoutPauses(Duration cpu) const { return (paused_ ? cpuAtPause_ : cpu) - pausedCpu_; }

void Target::updatePause() {
  const bool paused = waiting_ || std::ranges::any_of(sessions_, [](const auto& item) { return item.second.sawPause; });
  if (std::exchange(paused_, paused) == paused) return;
  const Duration cpu = context_.process() != nullptr ? context_.process()->cpuTime() : Duration();
  if (paused) {
    cpuAtPause_ = cpu;
    context_.tab().pauses().pause();
  } else {
    pausedCpu_ += cpu - cpuAtPause_;
    context_.tab().pauses().resume();
  }
}

uint32_t Target::attach(Attachment& attachment) {
  sessions_[++lastSession_] = {.attachment = &attachment};
  push({.kind = wire::Command::ATTACH, .session = lastSession_});
  return lastSession_;
}

void Target::detach(uint32_t session) {
  sessions_.erase(session);
  push({.kind = wire::Command::DETACH, .session = session});
  updatePause();
}

bool Target::pass(uint32_t session, Request request) {
  if (commandBytes_ > wire::MAX_DEBUGGER_MESSAGE) return false;
  Debugger& from = sessions_.at(session);
  if (request.method == "Debugger.enable") from.takesPauses = true;
  if (request.method == "Debugger.disable") from.takesPauses = from.sawPause = false;
  if (from.sawPause && std::ranges::contains(kResumingMethods, request.method)) {
    for (auto& [number, any] : sessions_) any.sawPause = false;
  }
  updatePause();
  push({.kind = wire::Command::MESSAGE, .session = session, .request = std::move(request)});
  return true;
}

void Target::letStart(bool breaks) {
  if (!std::exchange(waiting_, false)) return;
  push({.kind = wire::Command::RUN, .breaks = breaks && inspector_.breaks()});
  updatePause();
}

void Target::push(Command command) {
  commandBytes_ += kCommandBytes + command.request.text.size();
  commands_.push_back(std::move(command));
  // One without a process yet looks as it starts.
  if (commands_.size() == 1 && context_.isRunning()) context_.process()->ask(ipc::Vitals::kInspect);
}

void Target::takeCommands(wire::Debugging::TakeCommandsResults::Builder results) {
  const auto commands = std::exchange(commands_, {});
  commandBytes_ = 0;
  auto list = results.initCommands(commands.size());
  for (unsigned i = 0; i < list.size(); i++) {
    const auto& [kind, session, request, breaks] = commands[i];
    auto out = list[i];
    out.setSession(session);
    if (kind == wire::Command::DETACH) out.setDetach();
    if (kind == wire::Command::RUN) out.initRun().setBreaks(breaks);
    if (kind != wire::Command::MESSAGE) continue;
    auto message = out.initMessage();
    message.setId(request.id);
    message.setMethod(ipc::toWire(request.method));
    message.setText(ipc::toWire(request.text));
  }
}

kj::Promise<void> Target::send(uint32_t session, std::string_view part, bool more) {
  require(outgoing_.size() + part.size() <= wire::MAX_DEBUGGER_MESSAGE, "it sent a debugger too long a message");
  outgoing_ += part;
  outgoingCharge_ = Charge(context_.memory().account(), outgoing_.capacity());
  if (more) return kj::READY_NOW;

  std::string message = std::exchange(outgoing_, {});
  Charge charge = std::exchange(outgoingCharge_, {});
  // The debugger may have gone meanwhile.
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return kj::READY_NOW;
  Debugger& to = found->second;
  if (isEvent(message, "Debugger.paused")) to.sawPause = to.takesPauses;
  if (isEvent(message, "Debugger.resumed")) to.sawPause = false;
  updatePause();
  return to.attachment->send(std::move(message)).attach(std::move(charge));
}

}  // namespace bulkhead

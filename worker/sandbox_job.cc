#include "worker/sandbox_job.h"

#include "js-api/real_node.h"
#include "worker/rehearsal.h"

namespace bulkhead {

SandboxJob::SandboxJob(ContextProcess& process) : process_(process), guest_(process.realm()) {
  process.realm().timeOrigin = Clock::now();
  process.setGuest(guest_);
}

void SandboxJob::connect(wire::Job::Reader job, std::vector<kj::AutoCloseFd> channel) {
  guest_.connect({ipc::Channel::Side::kSandbox, channel.at(0), kj::mv(channel.at(1))}, job);
}

void SandboxJob::serve() {
  EventLoop& loop = process_.eventLoop();
  // Most sandboxes get one call, which should not pay for tasks that the engine had before the fork.
  const js::Guest::Backlog backlog{
      .isDue = [&] { return loop.isBehind() || (guest_.hasBeenCalled() && loop.hasEngineTaskDue()); },
      .run = [&loop] { loop.catchUp(); }};
  guest_.awaitConfiguration([&loop] { return loop.isAtTimers(); });
  while (guest_.isLive()) {
    loop.turn();
    guest_.answerCalls();
  }
  while (true) {
    if (!guest_.beginCall(backlog)) {
      if (auto socket = askToFreeze(); socket != nullptr) {
        guest_.hangUp();
        return process_.forkFromHere(kj::mv(socket));
      }
    }
    while (guest_.answerCalls()) {
      if (!loop.turn()) guest_.failAsStalled();
    }
  }
}

kj::AutoCloseFd SandboxJob::askToFreeze() {
  const auto refuse = [&](const std::string& what) {
    guest_.reject({.name = "Error", .message = "A template's setup may leave nothing open, and it has left " + what});
    return nullptr;
  };
  if (process_.eventLoop().hasOtherHandles()) return refuse("a socket");
  guest_.prepareToFreeze();
  if (guest_.hasBeenCalled()) rehearseIntl(process_.realm());
  for (int i = 0; i < kRehearsalsBeforeForks; i++) guest_.rehearse();
  if (js::RealNode* node = process_.realm().node) node->prepareToFork();
  // Garbage would be collected by each fork anew, which would come to own the pages that this moves.
  process_.collectGarbage();
  ipc::Link& link = process_.link();
  auto [answer, socket] = link.callForDescriptors(link.supervisor().freezeRequest(ipc::sizeHint()));
  if (!answer.hasFailure()) return kj::mv(socket.at(0));
  return refuse(ipc::toString(answer.getFailure().getReason()));
}

}  // namespace bulkhead

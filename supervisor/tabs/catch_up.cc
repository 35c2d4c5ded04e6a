#include "supervisor/tabs/catch_up.h"

#include "supervisor/tabs/connection.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {
namespace {

struct Sender {
  uint64_t id;
  /** Some of these may still be queued in its own process. */
  uint64_t callsSent;
};

bool isBehind(Context& context, uint64_t callsSent) {
  const Connection* connection = context.connection();
  if (connection == nullptr) return false;
  return context.workload().hasChores() || (connection->callsServed() < callsSent && connection->hasUnreadInput());
}

kj::Promise<void> whenServed(Supervisor& supervisor, std::vector<Sender> senders) {
  std::erase_if(senders, [&](const Sender& sender) {
    Context* context = supervisor.find(sender.id);
    return context == nullptr || !isBehind(*context, sender.callsSent);
  });
  // The answers that those calls have led to go out first.
  if (senders.empty()) return kj::evalLast([] {});
  return supervisor.timer().afterDelay(0 * kj::NANOSECONDS).then([&supervisor, senders = std::move(senders)] {
    return whenServed(supervisor, senders);
  });
}

}  // namespace

kj::Promise<void> whenCaughtUp(Context& asker) {
  std::vector<Sender> senders;
  for (const Context* member : asker.tab().root().family()) {
    if (member == &asker || member->connection() == nullptr) continue;
    senders.push_back({.id = member->id(), .callsSent = member->process()->vitals().callsSent});
  }
  return whenServed(asker.tab().supervisor(), std::move(senders));
}

}  // namespace bulkhead

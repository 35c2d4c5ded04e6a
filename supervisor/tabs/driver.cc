#include "supervisor/tabs/driver.h"

#include "supervisor/base/violation.h"
#include "supervisor/tabs/supervisor.h"
#include "supervisor/tabs/tab.h"

namespace bulkhead {

kj::Promise<Forked> Driver::takeProcess(Context& context) {
  return context.tab().supervisor().takeProcess(context.tab().spec().kind, &context.tab());
}

void Driver::completeJob(const Context& context, Caller& /*caller*/, uint64_t /*receipt*/,
                         wire::Supervisor::ReadyResults::Builder answer) {
  answer.getJob().setRole(context.isTab() ? wire::Role::TAB : wire::Role::WORKER);
}

std::optional<Stint> Driver::presentStint(const Context& context) const {
  return Stint{.startedAt = context.startedAt(), .limits = context.limits()};
}

void Driver::haltWorkers() { throw Violation("it is no sandbox"); }

void Driver::freeze(Context& /*context*/, Caller& /*caller*/, uint64_t /*receipt*/, wire::Handed::Builder /*answer*/) {
  throw Violation("it is no template");
}

}  // namespace bulkhead

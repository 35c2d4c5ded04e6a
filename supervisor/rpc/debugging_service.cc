#include "supervisor/rpc/debugging_service.h"

#include "supervisor/inspector/target.h"
#include "supervisor/tab.h"
#include "supervisor/trace/tracer.h"
#include "supervisor/violation.h"

namespace bulkhead {
namespace {

Track& trackOf(const Context& context) {
  require(context.track() != nullptr, "it is not being traced");
  return *context.track();
}

Target& targetOf(const Context& context) {
  require(context.target() != nullptr, "it is not being inspected");
  return *context.target();
}

}  // namespace

kj::Promise<void> DebuggingService::openTrace(OpenTraceContext call) {
  auto results = call.initResults(ipc::sizeHint());
  results.setReceipt(session_.renewReceipt(call.getParams().getReceipt()));
  results.setTab(session_.context.tab().root().id());
  results.setContext(session_.context.id());
  const auto memory = std::make_shared<kj::AutoCloseFd>(trackOf(session_.context).open());
  if (*memory != nullptr) session_.hand({memory->get()}, memory);
  return kj::READY_NOW;
}

kj::Promise<void> DebuggingService::flushTrace(FlushTraceContext /*call*/) {
  return session_.exclusively(flushing_, [&] { return trackOf(session_.context).flush(); });
}

kj::Promise<void> DebuggingService::takeCommands(TakeCommandsContext call) {
  targetOf(session_.context).takeCommands(call.initResults(ipc::sizeHint()));
  return kj::READY_NOW;
}

kj::Promise<void> DebuggingService::send(SendContext call) {
  const auto params = call.getParams();
  return session_.exclusively(sending_, [&] {
    return targetOf(session_.context).send(params.getSession(), asText(params.getPart()), params.getMore());
  });
}

}  // namespace bulkhead

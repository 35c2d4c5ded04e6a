#include "supervisor/front/debugging/debugging_service.h"

#include "supervisor/base/violation.h"
#include "supervisor/front/inspector/target.h"
#include "supervisor/front/trace/tracer.h"
#include "supervisor/tabs/tab.h"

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
  results.setReceipt(caller_.renewReceipt(call.getParams().getReceipt()));
  results.setTab(caller_.context.tab().root().id());
  results.setContext(caller_.context.id());
  const auto memory = std::make_shared<kj::AutoCloseFd>(trackOf(caller_.context).open());
  if (*memory != nullptr) caller_.hand({memory->get()}, memory);
  return kj::READY_NOW;
}

kj::Promise<void> DebuggingService::flushTrace(FlushTraceContext /*call*/) {
  return caller_.exclusively(flushing_, [&] { return trackOf(caller_.context).flush(); });
}

kj::Promise<void> DebuggingService::takeCommands(TakeCommandsContext call) {
  targetOf(caller_.context).takeCommands(call.initResults(ipc::sizeHint()));
  return kj::READY_NOW;
}

kj::Promise<void> DebuggingService::send(SendContext call) {
  const auto params = call.getParams();
  return caller_.exclusively(sending_, [&] {
    return targetOf(caller_.context).send(params.getSession(), asText(params.getPart()), params.getMore());
  });
}

}  // namespace bulkhead

#include "ipc/ports/ports.h"
#include "ipc/sharing/sharing.capnp.h"
#include "js-api/messaging/messaging.h"
#include "js-api/messaging/port_binding.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

namespace bulkhead::js {
namespace {

void connectToSharedWorker(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto url = toName(isolate, call[1]);
  const auto name = url ? toName(isolate, call[2]) : std::nullopt;
  if (!url || !name) return;

  Surroundings& surroundings = Realm::of(call).surroundings();
  const ipc::PortId id = surroundings.ports().newId();
  auto request = surroundings.link().supervisor().castAs<wire::SharedWorkers>().connectRequest(
      ipc::sizeHint(url->size() + name->size()));
  request.setPort(id);
  request.setUrl(ipc::toWire(*url));
  request.setName(ipc::toWire(*name));
  surroundings.link().tell(kj::mv(request));
  // Not as a worker's port, which would lend spare channels. Those need a peer that has no other lender.
  ipc::Port& port = PortBinding::bind(isolate, call[0], surroundings.ports().adopt(id)).port();
  port.start();
  port.watchForClose();
}

constexpr auto kNatives = std::to_array<Native>({{"connectToSharedWorker", connectToSharedWorker}});
const Registration kRegistration(kNatives);

}  // namespace
}  // namespace bulkhead::js

#include "js-api/messaging/messaging.h"

#include <fmt/format.h>

#include "ipc/ports/ports.h"
#include "ipc/vocabulary.enums.h"
#include "js-api/clone/reader.h"
#include "js-api/clone/writer.h"
#include "js-api/messaging/batch.h"
#include "js-api/messaging/port_binding.h"
#include "js-api/natives.h"
#include "js-api/permissions/permissions.h"

namespace bulkhead::js {
namespace {

ipc::Ports& portsOf(Call call) { return Realm::of(call).surroundings().ports(); }

void openChannel(Call call) {
  auto [first, second] = portsOf(call).openChannel();
  PortBinding::bind(call.GetIsolate(), call[0], std::move(first));
  PortBinding::bind(call.GetIsolate(), call[1], std::move(second));
}

void openBroadcast(Call call) {
  if (const auto name = toName(call.GetIsolate(), call[1])) {
    PortBinding::bind(call.GetIsolate(), call[0], portsOf(call).openBroadcast(*name));
  }
}

void openOwnerPort(Call call) {
  auto adopted = portsOf(call).adopt(wire::OWNER_PORT, ipc::Port::Use::kWorker);
  ipc::Port& port = PortBinding::bind(call.GetIsolate(), call[0], std::move(adopted)).port();
  // The first messages can be on their way while the script compiles.
  port.prefetch();
  portsOf(call).flush();
}

ipc::LimitValues toLimits(v8::Isolate* isolate, Value numbers) {
  ipc::LimitValues limits{};
  if (numbers->IsUndefined()) return limits;
  const auto elements = elementsOf(isolate, numbers);
  for (size_t i = 0; i < limits.size(); i++) limits[i] = toNumber(elements.at(i));
  return limits;
}

void spawnWorker(Call call) {
  v8::Isolate* isolate = call.GetIsolate();
  const auto path = toName(isolate, call[1]);
  const auto url = path ? toName(isolate, call[2]) : std::nullopt;
  const auto name = url ? toName(isolate, call[3]) : std::nullopt;
  if (!path || !url || !name) return;

  ipc::Link& link = Realm::of(call).surroundings().link();
  ipc::Ports& ports = portsOf(call);
  const ipc::PortId id = ports.newId();
  Realm::of(call).embedding().noteWorker(id);
  auto request = link.supervisor().spawnRequest(ipc::sizeHint(path->size() + url->size() + name->size() + 64));
  request.setPort(id);
  auto script = request.initScript();
  script.setPath(ipc::toWire(*path));
  script.setUrl(ipc::toWire(*url));
  script.setName(ipc::toWire(*name));
  script.setFormat(static_cast<wire::Format>(toIndex(call[4])));
  ipc::writeLimits(toLimits(isolate, call[5]), request.initLimits());
  if (call[6]->IsUndefined()) {
    link.tell(kj::mv(request));
  } else if (!spawnWithPermissions(Realm::of(call), kj::mv(request), call[6])) {
    return;
  }

  PortBinding& binding = PortBinding::bind(isolate, call[0], ports.adopt(id, ipc::Port::Use::kWorker));
  binding.setListening(true);
  binding.port().start();
  binding.port().watchForClose();
  ports.flush();
}

void terminateWorker(Call call) {
  PortBinding* binding = PortBinding::of(call[0]);
  if (binding == nullptr) return;
  binding->port().discardMessages();
  ipc::Link& link = Realm::of(call).surroundings().link();
  auto request = link.supervisor().terminateRequest(ipc::sizeHint());
  request.setPort(binding->port().id());
  link.tell(kj::mv(request));
  portsOf(call).flush();
}

void noteUnheard(Call call) {
  ipc::Link& link = Realm::of(call).surroundings().link();
  auto request = link.supervisor().noteUnheardRequest(ipc::sizeHint());
  if (!call[0]->IsUndefined()) {
    auto accident = request.initAccident();
    accident.setReason(ipc::toWire(toUtf8(call.GetIsolate(), call[0])));
    accident.setComplaint(ipc::toWire(toUtf8(call.GetIsolate(), call[1])));
  }
  link.tell(kj::mv(request));
  link.flush();
}

void listenForBroadcasts(Call call) {
  ipc::Link& link = Realm::of(call).surroundings().link();
  auto request = link.supervisor().listenForBroadcastsRequest(ipc::sizeHint());
  request.setListens(call[0]->IsTrue());
  link.tell(kj::mv(request));
}

/** https://html.spec.whatwg.org/multipage/web-messaging.html#message-port-post-message-steps */
void post(Call call) {
  Realm& realm = Realm::of(call);
  clone::StructuredWriter writer(realm, call[3], call[4]);
  if (!writer.write(call[2])) return;
  try {
    const auto kind = static_cast<MessageKind>(toIndex(call[1]));
    const Parts clone = writer.pack(std::to_underlying(kind));
    // Looked up only now: a getter may have closed the port.
    PortBinding* binding = PortBinding::of(call[0]);
    if (binding == nullptr || writer.transfersPeerOf(binding->port())) {
      writer.detach();
      portsOf(call).flush();
    } else if (writer.hasAttachments() || kind == MessageKind::kScript || kind == MessageKind::kError) {
      // No lane: a worker waits for its script on the link, and the supervisor passes a shared worker's error on.
      auto staged = binding->port().stage(clone);
      binding->port().post(clone, std::move(staged), writer.detach());
    } else {
      binding->port().post(clone);
      writer.detach();
    }
  } catch (const std::runtime_error& error) {
    realm.throwDomException("DataCloneError", fmt::format("The message could not be sent: {}", error.what()));
  }
}

void startPort(Call call) {
  if (PortBinding* binding = PortBinding::of(call[0])) binding->port().start();
}

void stopPort(Call call) {
  if (PortBinding* binding = PortBinding::of(call[0])) binding->port().stop();
}

void watchPort(Call call) {
  if (PortBinding* binding = PortBinding::of(call[0])) binding->port().watchForClose();
}

void setListening(Call call) {
  if (PortBinding* binding = PortBinding::of(call[0])) binding->setListening(call[1]->IsTrue());
}

void closePort(Call call) {
  PortBinding::unbind(call[0]);
  portsOf(call).flush();
}

/** Blocks until the port's first message, and returns its value. Undefined if there will be none. */
void takeFirstMessage(Call call) {
  Realm& realm = Realm::of(call);
  ipc::Port& port = PortBinding::of(call[0])->port();
  auto delivery = port.take();
  for (; !delivery; delivery = port.take()) realm.surroundings().link().wait();
  auto* message = std::get_if<ipc::Message>(&*delivery);
  Value value;
  if (message != nullptr && clone::StructuredReader(realm).read(*message).ToLocal(&value))
    call.GetReturnValue().Set(value);
}

/** Returns the value and ports of a message that has been posted, or undefined. Throws if it cannot be read. */
void takeMessageNow(Call call) {
  PortBinding* binding = PortBinding::of(call[0]);
  auto message = binding != nullptr ? binding->port().takeNow() : std::nullopt;
  if (!message) return;
  clone::StructuredReader reader(Realm::of(call));
  Value value;
  if (!reader.read(*message).ToLocal(&value)) return;
  call.GetReturnValue().Set(toJsArray(call.GetIsolate(), {value, reader.ports()}));
}

constexpr auto kNatives = std::to_array<Native>({
    {"openChannel", openChannel},
    {"openBroadcast", openBroadcast},
    {"openOwnerPort", openOwnerPort},
    {"spawnWorker", spawnWorker},
    {"terminateWorker", terminateWorker},
    {"noteUnheard", noteUnheard},
    {"listenForBroadcasts", listenForBroadcasts},
    {"post", post},
    {"startPort", startPort},
    {"stopPort", stopPort},
    {"watchPort", watchPort},
    {"setListening", setListening},
    {"closePort", closePort},
    {"takeFirstMessage", takeFirstMessage},
    {"takeMessageNow", takeMessageNow},
});
const Registration kRegistration(kNatives);

}  // namespace

std::optional<std::string> toName(v8::Isolate* isolate, Value text) {
  std::string name = toUtf8(isolate, text);
  if (name.size() <= ipc::kMaxNameBytes) return name;
  isolate->ThrowException(v8::Exception::RangeError(toJs(isolate, "A name or URL can have at most 16384 bytes")));
  return std::nullopt;
}

bool releaseForsakenPorts(Realm& realm) {
  const auto ports = realm.surroundings().ports().forsaken();
  for (ipc::Port* port : ports) static_cast<PortBinding*>(port->owner)->setListening(false);
  return !ports.empty();
}

bool deliverNext(Realm& realm, ipc::Port& port) {
  v8::Isolate* isolate = realm.isolate();
  const v8::HandleScope scope(isolate);
  auto* binding = static_cast<PortBinding*>(port.owner);
  const Value target = binding->object(isolate);
  auto delivery = port.takeWanted();
  if (!delivery) return false;
  if (auto* message = std::get_if<ipc::Message>(&*delivery)) {
    deliverBatch(realm, target, std::move(*message));
    return true;
  }
  const auto& closed = std::get<ipc::Closed>(*delivery);
  binding->setListening(false);
  realm.runTask(Hook::kDeliverClose, {target, toJs(isolate, closed.reason), toJs(isolate, closed.complaint),
                                      v8::Number::New(isolate, closed.cpuMs), v8::Number::New(isolate, closed.wallMs),
                                      v8::Number::New(isolate, static_cast<double>(closed.peakBytes)),
                                      v8::Boolean::New(isolate, closed.isAccident)});
  return true;
}

}  // namespace bulkhead::js

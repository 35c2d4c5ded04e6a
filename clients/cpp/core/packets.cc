#include "clients/cpp/core/packets.h"

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <array>

#include "clients/cpp/core/reason.h"
#include "ipc/embedding/host.capnp.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead::core {
namespace {

template <typename Fill>
Packet build(uint32_t id, Fill fill) {
  std::array<capnp::word, 64> scratch{};
  capnp::MallocMessageBuilder message(kj::arrayPtr(scratch.data(), scratch.size()));
  auto request = message.initRoot<wire::Request>();
  request.setId(id);
  fill(request);
  return {id, capnp::messageToFlatArray(message)};
}

void fillList(capnp::List<capnp::Text>::Builder list, const std::vector<std::string>& texts) {
  for (unsigned i = 0; i < texts.size(); i++) list.set(i, texts[i]);
}

void fillSpec(wire::Spec::Builder out, const Spec& spec) {
  // The wire says "no limit" with a zero.
  ipc::LimitValues limits{};
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    if (spec.bounds[info.limit] != kUnlimited) limits[std::to_underlying(info.limit)] = spec.bounds[info.limit];
  }
  ipc::writeLimits(limits, out.initLimits());
  out.setCwd(spec.cwd);
  out.setName(spec.name);
  fillList(out.initEnv(spec.env.size()), spec.env);
  const Permissions& given = spec.permissions;
  auto permissions = out.initPermissions();
  fillList(permissions.initRead(given.read.size()), given.read);
  fillList(permissions.initWrite(given.write.size()), given.write);
  fillList(permissions.initNet(given.net.size()), given.net);
  fillList(permissions.initListen(given.listen.size()), given.listen);
  fillList(permissions.initEnv(given.env.size()), given.env);
  fillList(permissions.initImports(given.imports.size()), given.imports);
}

std::string copyOf(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

Usage usageOf(wire::Usage::Reader usage) { return {usage.getCpuMs(), usage.getWallMs(), usage.getPeakBytes()}; }

Event::Hello helloOf(wire::Event::Hello::Reader hello) {
  const ipc::LimitValues limits = ipc::readLimits(hello.getLimits());
  Bounds caps;
  for (const ipc::LimitInfo& info : ipc::kLimits) {
    if (const double cap = limits[std::to_underlying(info.limit)]; cap > 0) caps[info.limit] = cap;
  }
  return {hello.getVersion(), caps};
}

Ending endingOf(wire::Event::Refused::Reader refused) {
  CallFailure failure{.message = copyOf(refused.getMessage())};
  switch (refused.getWhy()) {
    case wire::Refusal::INVALID:
      failure.name = "TypeError";
      break;
    case wire::Refusal::NOT_ALLOWED:
      failure.name = "NotAllowedError";
      break;
    case wire::Refusal::OVERLOADED:
    case wire::Refusal::FAILED:
      failure.reason = Reason::kOverloaded;
      break;
  }
  return {std::move(failure)};
}

Ending endingOf(wire::Event::Ended::Reader ended) {
  return {.failure = {.reason = reasonNamed(ended.getReason().cStr()),
                      .message = copyOf(ended.getError()),
                      .stack = copyOf(ended.getStack()),
                      .usage = usageOf(ended.getUsage())},
          .exitCode = ended.getExitCode(),
          .hasRun = true};
}

Event eventOf(wire::Event::Reader event) {
  const uint32_t id = event.getId();
  switch (event.which()) {
    case wire::Event::HELLO:
      return {id, helloOf(event.getHello())};
    case wire::Event::OPENED:
      return {id, Event::Opened{}};
    case wire::Event::REFUSED:
      return {id, endingOf(event.getRefused())};
    case wire::Event::FROZEN:
      return {id, Event::Frozen{}};
    case wire::Event::OUTPUT:
      return {id, Event::Output{event.getOutput().getIsError(), asText(Bytes(event.getOutput().getBytes()))}};
    case wire::Event::USAGE:
      return {id, usageOf(event.getUsage())};
    case wire::Event::ENDED:
      return {id, endingOf(event.getEnded())};
  }
  throw std::runtime_error("an event of an unknown kind");
}

}  // namespace

Packet request::spawn(uint32_t id, const Spec& spec, uint32_t templateId) {
  return build(id, [&](wire::Request::Builder request) {
    auto spawn = request.initSpawn();
    fillSpec(spawn.initSpec(), spec);
    spawn.setTemplate(templateId);
  });
}

Packet request::makeTemplate(uint32_t id, const Spec& spec) {
  return build(id, [&](wire::Request::Builder request) { fillSpec(request.initMakeTemplate(), spec); });
}

Packet request::exec(uint32_t id, const Spec& spec, std::string_view source, std::string_view input) {
  Packet packet = build(id, [&](wire::Request::Builder request) {
    auto exec = request.initExec();
    fillSpec(exec.initSpec(), spec);
    exec.setFilename(spec.filename);
    fillList(exec.initArgs(spec.args.size()), spec.args);
  });
  packet.files.emplace_back(source);
  packet.files.emplace_back(input);
  return packet;
}

Packet request::stop(uint32_t id, Reason reason, const std::string& error) {
  return build(id, [&](wire::Request::Builder request) {
    auto stop = request.initStop();
    stop.setReason(std::string(toString(reason)));
    stop.setError(error);
  });
}

Packet request::usage(uint32_t id, bool rest) {
  return build(id, [&](wire::Request::Builder request) { request.initUsage().setRest(rest); });
}

Packet request::resume(uint32_t id) {
  return build(id, [](wire::Request::Builder request) { request.setResume(); });
}

Packet request::watch(uint32_t id) {
  return build(id, [](wire::Request::Builder request) { request.setWatch(); });
}

Packet request::nothing() { return resume(ipc::kMaxHosted); }

Event parseEvent(capnp::MessageReader& packet) { return eventOf(packet.getRoot<wire::Event>()); }

}  // namespace bulkhead::core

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
  return {id, std::string(asText(Bytes(capnp::messageToFlatArray(message).asBytes())))};
}

void fillList(capnp::List<capnp::Text>::Builder list, const std::vector<std::string>& texts) {
  for (unsigned i = 0; i < texts.size(); i++) list.set(i, texts[i]);
}

/** The wire says "no limit" with a zero. */
double toWire(double limit, double most = std::numeric_limits<double>::max()) { return limit > most ? 0 : limit; }
double fromWire(double limit) { return limit > 0 ? limit : kUnlimited; }

void fillSpec(wire::Spec::Builder out, const Spec& spec) {
  out.initLimits().setMemoryMb(toWire(spec.bounds.memoryMb));
  out.setOutputBytes(static_cast<uint64_t>(toWire(spec.bounds.outputBytes, 0x1p63)));
  out.setContexts(static_cast<uint32_t>(toWire(spec.bounds.contexts, UINT32_MAX)));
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
  const auto limits = hello.getLimits();
  return {hello.getVersion(),
          {.cpuMs = fromWire(limits.getCpuMs()),
           .wallMs = fromWire(limits.getWallMs()),
           .blockMs = fromWire(limits.getBlockMs()),
           .memoryMb = fromWire(limits.getMemoryMb()),
           .outputBytes = fromWire(static_cast<double>(hello.getOutputBytes()))}};
}

Ending endingOf(wire::Event::Refused::Reader refused) {
  Failure failure{.message = copyOf(refused.getMessage())};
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
    auto limits = exec.getSpec().getLimits();
    limits.setCpuMs(toWire(spec.bounds.cpuMs));
    limits.setWallMs(toWire(spec.bounds.wallMs));
    limits.setBlockMs(toWire(spec.bounds.blockMs));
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

Packet request::nothing() { return resume(ipc::kMaxHosted); }

Event parseEvent(Bytes packet) {
  try {
    capnp::FlatArrayMessageReader message(
        kj::arrayPtr(reinterpret_cast<const capnp::word*>(packet.data()), packet.size() / sizeof(capnp::word)));
    return eventOf(message.getRoot<wire::Event>());
  } catch (const kj::Exception& exception) {
    throw std::runtime_error(exception.getDescription().cStr());
  }
}

}  // namespace bulkhead::core

#include "clients/cpp/core/packets.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "clients/cpp/core/reason.h"
#include "ipc/base/system.h"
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
  out.setIsNode(spec.isNode);
  out.setIsLive(spec.isLive);
  out.setHasFiles(spec.hasFiles);
  out.setHasModules(spec.hasModules);
  out.setHasFetch(spec.hasFetch);
  out.setPackagesFrom(spec.packages.from);
  fillList(out.initPackages(spec.packages.allow.size()), spec.packages.allow);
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

Packet withFiles(Packet packet, const Spec& spec, std::string fileList) {
  if (spec.hasFiles) packet.files.push_back(std::move(fileList));
  return packet;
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
    case wire::Event::FILE:
      return {id, Event::File{event.getFile().getCode(), copyOf(event.getFile().getMessage())}};
    case wire::Event::ENDED:
      return {id, endingOf(event.getEnded())};
  }
  throw std::runtime_error("an event of an unknown kind");
}

}  // namespace

Packet request::spawn(uint32_t id, const Spec& spec, std::string fileList, uint32_t templateId) {
  Packet packet = build(id, [&](wire::Request::Builder request) {
    auto spawn = request.initSpawn();
    fillSpec(spawn.initSpec(), spec);
    spawn.setTemplate(templateId);
  });
  return withFiles(std::move(packet), spec, std::move(fileList));
}

Packet request::makeTemplate(uint32_t id, const Spec& spec, std::string fileList) {
  Packet packet = build(id, [&](wire::Request::Builder request) { fillSpec(request.initMakeTemplate(), spec); });
  return withFiles(std::move(packet), spec, std::move(fileList));
}

Packet request::exec(uint32_t id, const Spec& spec, std::string fileList, std::string_view source,
                     std::string_view input, bool hasChannel) {
  Packet packet = build(id, [&](wire::Request::Builder request) {
    auto exec = request.initExec();
    fillSpec(exec.initSpec(), spec);
    exec.setFilename(spec.filename);
    fillList(exec.initArgs(spec.args.size()), spec.args);
    exec.setFileListBytes(fileList.size());
    exec.setHasChannel(hasChannel);
  });
  packet.files.emplace_back(std::move(fileList)).append(source);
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

Packet request::checkCalls(uint32_t id) {
  return build(id, [](wire::Request::Builder request) { request.setCheckCalls(); });
}

Packet request::file(uint32_t id, FileAction action, const std::string& path, std::string_view contents) {
  Packet packet = build(id, [&](wire::Request::Builder request) {
    auto file = request.initFile();
    file.setAction(static_cast<wire::FileAction>(action));
    file.setPath(path);
  });
  if (action == FileAction::kWrite) packet.files.emplace_back(contents);
  packet.goesWithoutFiles = true;
  return packet;
}

Packet request::nothing() { return resume(ipc::kMaxHosted); }

std::string contentsOf(int memory) {
  struct stat file{};
  checked(fstat(memory, &file), "fstat");
  std::string contents(file.st_size, '\0');
  for (size_t at = 0; at < contents.size();) {
    const size_t count = checked(pread(memory, &contents[at], contents.size() - at, static_cast<off_t>(at)), "pread");
    if (count == 0) contents.resize(at);
    at += count;
  }
  return contents;
}

Event parseEvent(capnp::MessageReader& packet) { return eventOf(packet.getRoot<wire::Event>()); }

}  // namespace bulkhead::core

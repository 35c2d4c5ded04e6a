// The packets that `bulkhead serve` takes from a host, on a real socket. The input picks sound requests, damages
// them, and says what travels beside them. Whatever it sends, the server must go on serving another host.
#include <capnp/serialize.h>
#include <sys/socket.h>

#include "ipc/base/descriptors.h"
#include "ipc/base/unix_socket.h"
#include "supervisor/front/hosting/hosting.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/idle_supervisor.h"

namespace bulkhead::testing {
namespace {

std::string makeText(Input& input) {
  constexpr const char* kTexts[] = {"", "/data", "/data/../a.js", "A=b", "localhost:80", "*", "timeout"};
  return input.ConsumeBool() ? input.PickValueInArray(kTexts) : input.ConsumeRandomLengthString(40);
}

void fillSpec(Input& input, wire::Spec::Builder spec) {
  spec.setCwd(makeText(input));
  spec.setName(makeText(input));
  if (input.ConsumeBool()) spec.initEnv(1).set(0, makeText(input));
  if (input.ConsumeBool()) spec.initPermissions().initRead(1).set(0, makeText(input));
  if (input.ConsumeBool()) spec.getPermissions().initNet(1).set(0, makeText(input));
  // Any bits, so that a limit may be negative, infinite or no number.
  auto limits = capnp::AnyStruct::Builder(spec.initLimits()).getDataSection();
  if (input.ConsumeBool())
    input.ConsumeData(&limits[8 * input.ConsumeIntegralInRange<size_t>(0, (limits.size() / 8) - 1)], 8);
}

void fillRequest(Input& input, wire::Request::Builder request) {
  request.setId(input.ConsumeIntegralInRange(0, 7));
  switch (input.ConsumeIntegralInRange(0, 5)) {
    case 0:
      request.initSpawn().setTemplate(input.ConsumeIntegralInRange(0, 7));
      return fillSpec(input, request.getSpawn().initSpec());
    case 1:
      return fillSpec(input, request.initMakeTemplate());
    case 2:
      request.initExec().setFilename(makeText(input));
      request.getExec().initArgs(1).set(0, makeText(input));
      return fillSpec(input, request.getExec().initSpec());
    case 3:
      request.initStop().setReason(makeText(input));
      return request.getStop().setError(makeText(input));
    case 4:
      return request.initUsage().setRest(input.ConsumeBool());
    default:
      return request.setResume();
  }
}

void sendRequest(Input& input, int socket) {
  static const kj::AutoCloseFd kMemory = ipc::createMemory("source", 10);
  // Small segments make far pointers.
  capnp::MallocMessageBuilder builder(input.ConsumeIntegralInRange(1, 64), capnp::AllocationStrategy::FIXED_SIZE);
  fillRequest(input, builder.initRoot<wire::Request>());
  auto words = capnp::messageToFlatArray(builder);
  Bytes packet = words.asBytes();
  if (input.ConsumeBool()) damage(input, {words.asBytes().begin(), packet.size()});
  if (input.ConsumeIntegral<uint8_t>() > 240)
    packet = packet.first(input.ConsumeIntegralInRange<size_t>(1, packet.size()));
  const std::array<int, 2> files{kMemory, input.ConsumeIntegral<uint8_t>() > 240 ? STDERR_FILENO : kMemory.get()};
  ipc::sendWithDescriptors(socket, packet, std::span(files).first(input.ConsumeIntegralInRange(0, 2)), MSG_DONTWAIT);
}

kj::AutoCloseFd connectTo(Hosting& hosting) {
  auto [ours, theirs] = ipc::socketPair(SOCK_SEQPACKET);
  hosting.add(kj::mv(theirs));
  return kj::mv(ours);
}

/** Asks for a sandbox of a template that does not exist. */
bool getsRefusal(Hosting& hosting) {
  ipc::PacketSocket host(connectTo(hosting), ipc::kMaxPacketBytes);
  capnp::MallocMessageBuilder builder;
  builder.initRoot<wire::Request>().initSpawn();
  host.send(capnp::messageToFlatArray(builder));
  hosting.supervisor().events().waitScope().poll();
  const auto hello = host.receive();
  auto answer = host.receive();
  return hello && answer && answer->message->getRoot<wire::Event>().isRefused();
}

}  // namespace

void fuzz(Input& input) {
  // A server's grants are narrowed by pure functions, which touch no file and look up no name.
  Permissions grants;
  grants.read.grants = {{.spelled = "/data", .real = "/data"}};
  grants.net.add("localhost:80");
  Hosting hosting(idleSupervisor(), {.grants = grants, .jobs = 2, .maxQueue = 2});
  kj::WaitScope& waitScope = idleSupervisor().events().waitScope();

  const kj::AutoCloseFd host = connectTo(hosting);
  for (int requests = 0; requests < 16 && input.remaining_bytes() > 0; requests++) {
    sendRequest(input, host);
    if (input.ConsumeIntegral<uint8_t>() > 200) waitScope.poll();
  }
  expect(getsRefusal(hosting), "another host gets no answer");
  hosting.close().wait(waitScope);
}

}  // namespace bulkhead::testing

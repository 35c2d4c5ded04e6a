#include "tests/hostile/raw.h"

#include <capnp/compat/json.h>
#include <capnp/dynamic.h>
#include <capnp/rpc.capnp.h>
#include <capnp/serialize.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "ipc/base/mapping.h"
#include "ipc/context/link.h"
#include "ipc/context/protocol.h"
#include "ipc/debugging/debugging.capnp.h"
#include "ipc/files/slot.h"
#include "ipc/network/network.capnp.h"
#include "ipc/sharing/sharing.capnp.h"

namespace bulkhead {
namespace {

using js::Call;

MemoryMeter* meter = nullptr;

ipc::Link& linkOf(Call call) { return js::Realm::of(call).surroundings().link(); }

std::string textOf(Call call, int argument) { return js::toUtf8(call.GetIsolate(), call[argument]); }

/** Of any interface that the supervisor serves. */
capnp::InterfaceSchema::Method findMethod(const std::string& name) {
  using capnp::Schema;
  for (const auto interface : {Schema::from<wire::Files>(), Schema::from<wire::Network>(),
                               Schema::from<wire::Debugging>(), Schema::from<wire::Locks>()}) {
    KJ_IF_MAYBE (method, interface.findMethodByName(name.c_str())) return *method;
  }
  return Schema::from<wire::Supervisor>().getMethodByName(name.c_str());
}

void fill(capnp::DynamicStruct::Builder out, const std::string& json) {
  capnp::JsonCodec codec;
  codec.setRejectUnknownFields(true);
  codec.decode(kj::StringPtr(json.c_str()), out);
}

/** Shows a script memory that V8 does not own. */
void expose(Call call, MutableBytes bytes) {
  auto store = v8::SharedArrayBuffer::NewBackingStore(bytes.data(), bytes.size(), v8::BackingStore::EmptyDeleter, {});
  call.GetReturnValue().Set(v8::SharedArrayBuffer::New(call.GetIsolate(), std::move(store)));
}

void encode(Call call) {
  capnp::MallocMessageBuilder builder;
  auto message = builder.initRoot<capnp::rpc::Message>();
  if (call[1]->IsString()) {
    const auto method = findMethod(textOf(call, 1));
    fill(message, textOf(call, 0));
    auto made = message.getCall();
    made.setInterfaceId(method.getContainingInterface().getProto().getId());
    made.setMethodId(method.getOrdinal());
    fill(made.getParams().getContent().initAs<capnp::DynamicStruct>(method.getParamType()), textOf(call, 2));
  } else {
    fill(message, textOf(call, 0));
  }
  const auto words = capnp::messageToFlatArray(builder);
  const auto buffer = v8::ArrayBuffer::New(call.GetIsolate(), words.asBytes().size());
  std::ranges::copy(words.asBytes(), static_cast<uint8_t*>(buffer->Data()));
  call.GetReturnValue().Set(buffer);
}

void ignoreRequests(Call /*call*/) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
}

void sendBytes(Call call) {
  // The link would take the answers to these bytes for its own, so the engine must make no more calls.
  ignoreRequests(call);
  meter->allow(ipc::kMaxMemoryBytes, 0);
  const int socket = linkOf(call).socket();
  for (Bytes rest = js::contentsOf(call[0]); !rest.empty();) {
    pollfd watch{.fd = socket, .events = POLLOUT, .revents = 0};
    poll(&watch, 1, -1);
    rest = rest.subspan(std::max<ssize_t>(send(socket, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL), 0));
  }
}

void discardAnswers(Call call) {
  std::array<char, 64 * kKiB> ignored;
  pollfd watch{.fd = linkOf(call).socket(), .events = POLLIN, .revents = 0};
  while (poll(&watch, 1, 0) > 0 && read(watch.fd, ignored.data(), ignored.size()) > 0) {
  }
}

void ask(Call call) {
  ipc::Link& link = linkOf(call);
  const auto method = findMethod(textOf(call, 0));
  auto request = link.supervisor().castAs<capnp::DynamicCapability>(method.getContainingInterface()).newRequest(method);
  fill(request, textOf(call, 1));
  const auto answer = link.call(kj::mv(request));
  const auto json = capnp::JsonCodec().encode(answer, answer.getSchema());
  call.GetReturnValue().Set(js::toJs(call.GetIsolate(), json.cStr()));
}

template <typename Request>
void mapNew(Call call, Request request) {
  static std::vector<ipc::Mapping> mappings;
  const size_t bytes = js::toIndex(call[0]);
  request.setBytes(bytes);
  const auto [answer, descriptors] = linkOf(call).callForDescriptors(kj::mv(request));
  if (answer.hasError()) return;
  expose(call, mappings.emplace_back(ipc::Mapping::shared(descriptors.at(0), bytes)).bytes());
}

void openLane(Call call) {
  auto request = linkOf(call).supervisor().openLaneRequest();
  request.setPort(js::toIndex(call[1]));
  mapNew(call, kj::mv(request));
}

void openFileSlot(Call call) {
  static std::vector<ipc::Mapping> mappings;
  ipc::Link& link = linkOf(call);
  const auto descriptors = link.callForDescriptors(link.supervisor().castAs<wire::Files>().openSlotRequest()).second;
  if (descriptors.empty()) return;
  expose(call, mappings.emplace_back(ipc::Mapping::shared(descriptors.front(), ipc::FileSlot::kBytes)).bytes());
}

void vitals(Call call) { expose(call, mutableBytesOf(linkOf(call).vitals())); }

void offsetInVitals(Call call) {
  using ipc::Vitals;
  static const std::unordered_map<std::string, size_t> kOffsets{{"turns", offsetof(Vitals, turns)},
                                                                {"idleEpoch", offsetof(Vitals, idleEpoch)},
                                                                {"allocatedBytes", offsetof(Vitals, allocatedBytes)},
                                                                {"ending", offsetof(Vitals, ending)},
                                                                {"lastWordsBytes", offsetof(Vitals, lastWordsBytes)},
                                                                {"outputRing", offsetof(Vitals, outputRing)},
                                                                {"lastWords", offsetof(Vitals, lastWords)}};
  call.GetReturnValue().Set(static_cast<double>(kOffsets.at(textOf(call, 0))));
}

void touch(Call call) {
  static std::vector<ipc::Mapping> mappings;
  std::ranges::fill(mappings.emplace_back(ipc::Mapping::anonymous(js::toIndex(call[0]))).bytes(), 1);
}

constexpr auto kRaw = std::to_array<js::Native>({
    {"encode", encode},
    {"send", sendBytes},
    {"discardAnswers", discardAnswers},
    {"ask", ask},
    {"allocate", [](Call call) { mapNew(call, linkOf(call).supervisor().allocateRequest()); }},
    {"openLane", openLane},
    {"openFileSlot", openFileSlot},
    {"vitals", vitals},
    {"offsetInVitals", offsetInVitals},
    {"touch", touch},
    {"ignoreRequests", ignoreRequests},
    {"sleep", [](Call call) { poll(nullptr, 0, static_cast<int>(js::toNumber(call[0]))); }},
    {"hangUp", [](Call call) { close(linkOf(call).socket()); }},
    {"makeSocket", [](Call) { syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0); }},
    {"crash", [](Call) { __builtin_trap(); }},
});

}  // namespace

void defineRaw(Engine& engine) {
  meter = &engine.meter;
  v8::Isolate* isolate = engine.isolate();
  const v8::HandleScope scope(isolate);
  const auto context = isolate->GetCurrentContext();
  const auto raw = v8::Object::New(isolate);
  for (const auto& [name, callback] : kRaw) {
    raw->Set(context, js::toJs(isolate, name), v8::Function::New(context, callback).ToLocalChecked()).Check();
  }
  context->Global()->Set(context, js::toJs(isolate, "raw"), raw).Check();
}

}  // namespace bulkhead

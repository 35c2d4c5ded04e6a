// The frames that a host takes from a sandbox during a call, through the client's core and its C++ API.
// Whatever they are, the call must end, and the runtime must go on to serve the next input.
#include <bulkhead/bulkhead.h>
#include <unistd.h>

#include "clients/cpp/clone/tree.h"
#include "tests/client/fake_peer.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

using ipc::Frame;
using tests::FakePeer;

/** A runtime whose supervisor and sandboxes are played by `peer`. */
struct Stage {
  Stage() {
    auto connecting = std::async(std::launch::async, [] { return Runtime::connect(FakePeer::kPath); });
    peer.greet();
    runtime = connecting.get();
    unlink(FakePeer::kPath);
  }

  Sandbox spawn() {
    SandboxOptions options{.modules = {{"known", ""}}};
    options.limits.valueBytes = 1024;
    options.limits.hostCalls = 4;
    options.host.emplace("echo", [](const Arguments& arguments) { return Value::Array(arguments); });
    options.asyncHost.emplace("never", [](auto&, auto) {});
    options.fetch = [](auto&, auto) {};
    auto spawning = runtime->spawnAsync(std::move(options));
    if (!std::exchange(hasTemplate, true)) {
      peer.awaitMaking();
      peer.sendOpened();
      peer.await(Frame::kFreeze);
      peer.sendFrozen();
    }
    peer.awaitMaking();
    peer.sendOpened();
    return spawning.get();
  }

  FakePeer peer;
  std::optional<Runtime> runtime;
  bool hasTemplate = false;
};

std::vector<uint8_t> makeValue(Input& input) {
  using Array = Value::Array;
  static const std::array<Value, 4> kValues{
      Array{}, Array{1, "a"}, Array{"GET", "a:b", Array{Value(Array{"name", "value"})}, nullptr},
      Array{Value(Array{Value(Value::Object{{"name", "Error"}, {"message", "a"}, {"stack", "b"}, {"code", 1}})}), 1}};
  if (input.ConsumeBool()) return {};
  std::vector<uint8_t> value = clone::encode(kValues.at(input.ConsumeIntegralInRange(0, 3)));
  damage(input, value, 2);
  return value;
}

void sendFrame(Input& input, FakePeer& peer) {
  const std::string text = input.ConsumeRandomLengthString(40);
  const std::vector<uint8_t> value = makeValue(input);
  // A sandbox's kinds, and one on either side of them.
  const int kind =
      input.ConsumeIntegralInRange(std::to_underlying(Frame::kRelease) - 1, std::to_underlying(Frame::kCaughtUp) + 1);
  peer.send({.kind = static_cast<Frame::Kind>(kind),
             .flags = input.ConsumeIntegral<uint8_t>(),
             .spunMicroseconds = input.ConsumeIntegral<uint16_t>(),
             // Zero stands for the running call.
             .call = input.ConsumeIntegral<uint8_t>() > 240 ? input.ConsumeIntegral<uint32_t>() : 0,
             .id = input.ConsumeIntegralInRange<uint32_t>(0, 7),
             .size = input.ConsumeIntegral<uint8_t>(),
             .linkCount = input.ConsumeIntegralInRange<uint32_t>(0, 3),
             .name = input.PickValueInArray({"log", "echo", "never", "known", text.c_str()}),
             .text = text,
             .value = value});
}

}  // namespace

void fuzz(Input& input) {
  static auto* const kStage = new Stage;
  Sandbox sandbox = kStage->spawn();
  auto result = sandbox.callAsync("f");
  kStage->peer.await(Frame::kCall);
  for (int frames = 0; frames < 16 && input.remaining_bytes() > 0; frames++) sendFrame(input, kStage->peer);
  kStage->peer.sendEnded("crashed");
  try {
    result.get();
  } catch (const SandboxError&) {  // NOLINT(bugprone-empty-catch): any other exception is a finding.
  }
  const Reason reason = sandbox.close().reason;
  expect(reason == Reason::kCrashed || reason == Reason::kViolation, "the sandbox ended for a reason of its choosing");
}

}  // namespace bulkhead::testing

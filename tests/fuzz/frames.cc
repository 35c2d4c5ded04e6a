// The bytes on a context's socket, through the stream, the guard and the codec. The input picks sound
// calls, damages them, and says how they are cut up on their way.
#include <capnp/rpc.capnp.h>
#include <capnp/serialize.h>
#include <kj/debug.h>
#include <sys/socket.h>

#include "ipc/context/socket_stream.h"
#include "supervisor/services/rpc/guard.h"
#include "supervisor/tabs/codec.h"
#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {
namespace {

using Post = wire::Supervisor::PostParams;
using Spawn = wire::Supervisor::SpawnParams;
/** Stand for the methods here. */
constexpr uint16_t kPost = 0;
constexpr uint16_t kSpawn = 1;

void fillCall(Input& input, capnp::rpc::Call::Builder call) {
  call.setNoPromisePipelining(true);
  if (input.ConsumeBool()) call.initTarget().initPromisedAnswer();
  auto content = call.initParams().getContent();
  if (input.ConsumeBool()) {
    call.setMethodId(kPost);
    auto message = content.initAs<Post>().initMessage();
    message.getClone().initInline(input.ConsumeIntegral<uint8_t>());
    message.setPorts({1, 3});
    message.initMemory(2);
  } else {
    call.setMethodId(kSpawn);
    auto spawn = content.initAs<Spawn>();
    spawn.initScript().setPath("/a/b.js");
    spawn.getScript().setName(ipc::toWire(input.ConsumeRandomLengthString(200)));
    spawn.initLimits().setCpuMs(input.ConsumeFloatingPoint<double>());
    spawn.initPermissions().setRead({"a", "b"});
  }
}

void appendFrame(Input& input, std::vector<uint8_t>& bytes) {
  // Small segments make far pointers.
  capnp::MallocMessageBuilder builder(input.ConsumeIntegralInRange(1, 128), capnp::AllocationStrategy::FIXED_SIZE);
  auto message = builder.initRoot<capnp::rpc::Message>();
  if (const auto kind = input.ConsumeIntegralInRange(0, 7); kind == 0) {
    message.initBootstrap();
  } else if (kind == 1) {
    message.initFinish();
  } else {
    fillCall(input, message.initCall());
  }
  const auto words = capnp::messageToFlatArray(builder);
  bytes.insert(bytes.end(), words.asBytes().begin(), words.asBytes().end());
}

class Receiver final : ipc::SocketStream::Waker, ipc::SocketStream {
 public:
  Receiver(int socket, std::function<void()> feed)
      : SocketStream(socket, *this, {.maxMessageBytes = ipc::kMaxCallBytes, .acceptDescriptors = false}),
        feed_(std::move(feed)) {}
  ~Receiver() noexcept override = default;

  void readToEnd(kj::WaitScope& waitScope) {
    while (!ended_) {
      const bool settled =
          tryReadMessage(nullptr, {.traversalLimitInWords = ipc::kMaxCallBytes}, nullptr).poll(waitScope);
      expect(settled || ended_, "the stream is stuck");
      expect(heldBytes() <= 4 * ipc::kMaxCallBytes, "the stream holds more than a frame needs");
    }
  }

 private:
  void inspectIncoming(capnp::MessageReader& incoming) override {
    guard_.admit(incoming);
    const auto message = incoming.getRoot<capnp::rpc::Message>();
    if (!message.isCall()) return;
    const auto content = message.getCall().getParams().getContent();
    if (message.getCall().getMethodId() == kPost) {
      // Copied, so that ASan sees the whole of it being read.
      const Parcel parcel = decode(content.getAs<Post>().getMessage());
      clone_.assign(parcel.clone.begin(), parcel.clone.end());
    } else {
      const auto spawn = content.getAs<Spawn>();
      expect(!decode(spawn.getScript()).label.contains('\n'), "a worker's name breaks its stop line");
      const Limits limits = decode(spawn.getLimits());
      expect(std::ranges::min(limits.values()) >= 0, "a limit is negative");
      decode(spawn.getPermissions());
    }
  }

  kj::Promise<void> whenReadable(bool /*drained*/) override {
    return kj::evalLater([this] { feed_(); });
  }
  void wantWritable() override {}
  void ended(kj::StringPtr /*fault*/) override { ended_ = true; }

  std::function<void()> feed_;
  Guard guard_;
  std::vector<uint8_t> clone_;
  bool ended_ = false;
};

}  // namespace

void fuzz(Input& input) {
  std::vector<uint8_t> bytes;
  for (int frames = input.ConsumeIntegralInRange(1, 4); frames > 0; frames--) appendFrame(input, bytes);
  const auto pieceBytes = input.ConsumeIntegralInRange<size_t>(13, 4000);
  while (input.remaining_bytes() > 0) {
    bytes[input.ConsumeIntegralInRange<size_t>(0, bytes.size() - 1)] = input.ConsumeIntegral<uint8_t>();
  }

  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
  const kj::AutoCloseFd ours(ends[0]);
  const kj::AutoCloseFd theirs(ends[1]);
  kj::EventLoop loop;
  kj::WaitScope waitScope(loop);
  Bytes rest = bytes;
  Receiver receiver(ours, [&] {
    if (rest.empty()) shutdown(theirs, SHUT_WR);
    const size_t size = std::min(rest.size(), pieceBytes);
    if (size > 0) rest = rest.subspan(checked(send(theirs, rest.data(), size, 0), "send"));
  });
  receiver.readToEnd(waitScope);
}

}  // namespace bulkhead::testing

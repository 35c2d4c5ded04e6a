// The pieces in which frames pass between a sandbox and its host. The input writes frames, and damages them on
// their way. sandbox_frames.cc is about what a host makes of whole frames.
#include "ipc/embedding/channel.h"

#include <cstring>
#include <deque>

#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {

void fuzz(Input& input) {
  using ipc::Channel;
  constexpr size_t kMaxBytes = 20 * kKiB;
  static const kj::AutoCloseFd kMemory = ipc::createMemory("channel", Channel::kMemoryBytes);
  static const ipc::Mapping kMapping = ipc::Mapping::shared(kMemory, Channel::kMemoryBytes);
  std::memset(kMapping.bytes().data(), 0, Channel::kMemoryBytes);
  Channel sandbox(Channel::Side::kSandbox, kMemory, nullptr);
  Channel host(Channel::Side::kHost, kMemory, nullptr);

  // The start of the sandbox's half has the ring's header, and the headers of the first frames.
  const MutableBytes exposed = kMapping.bytes().subspan(Channel::kMemoryBytes / 2, 512);
  std::deque<std::string> written;
  for (int frames = input.ConsumeIntegralInRange(1, 3); frames > 0; frames--) {
    // One in four takes two pieces.
    const std::string text(input.ConsumeIntegral<uint8_t>() + (input.ConsumeIntegralInRange(0, 3) / 3 * 16 * kKiB),
                           'x');
    size_t sent = 0;
    expect(sandbox.write({.kind = ipc::Frame::kLog, .name = "log", .text = text}, sent), "the ring is full");
    written.push_back(text);
  }
  const std::vector<uint8_t> sound(exposed.begin(), exposed.end());
  damage(input, exposed, 8);
  const bool isSound = std::ranges::equal(sound, exposed);

  try {
    while (const auto frame = host.read(kMaxBytes)) {
      // Copied, so that ASan sees the whole of it being read.
      const std::string all = std::string(frame->name).append(frame->text).append(asText(frame->value));
      expect(all.size() <= kMaxBytes, "a frame is larger than its limit");
      if (!isSound) continue;
      expect(!written.empty() && all == "log" + written.front(), "a frame changed on its way");
      written.pop_front();
    }
    expect(!isSound || written.empty(), "a frame was lost");
  } catch (const std::runtime_error&) {
    expect(!isSound, "a sound channel was taken for a broken one");
  }
}

}  // namespace bulkhead::testing

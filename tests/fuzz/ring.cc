// A ring whose memory changes between any two steps of its reader and its writer.
#include "ipc/base/ring.h"

#include <array>
#include <deque>
#include <vector>

#include "tests/fuzz/fuzz.h"

namespace bulkhead::testing {

void fuzz(Input& input) {
  struct alignas(ipc::RingHeader) Line {
    std::array<uint8_t, 64> bytes;
  };
  // Of an exact size and on the heap, so that ASan sees a step past either end.
  std::vector<Line> lines(input.ConsumeIntegralInRange(4, 8));
  const MutableBytes memory(lines.front().bytes.data(), lines.size() * sizeof(Line));
  ipc::RingWriter writer(memory);
  ipc::RingReader reader(memory);
  // What an untouched ring must give back.
  std::deque<std::vector<uint8_t>> written;
  bool touched = false;

  const auto maybeScribble = [&] {
    if (input.ConsumeIntegral<uint8_t>() < 200) return;
    const size_t at = 8 * input.ConsumeIntegralInRange<size_t>(0, (memory.size() / 8) - 1);
    input.ConsumeData(&memory[at], input.ConsumeIntegralInRange(1, 8));
    touched = true;
  };
  try {
    while (input.remaining_bytes() > 0) {
      maybeScribble();
      if (input.ConsumeBool()) {
        auto frame = input.ConsumeBytes<uint8_t>(input.ConsumeIntegral<uint8_t>());
        if (writer.tryWrite(frame)) written.push_back(std::move(frame));
      } else if (const auto size = reader.peek()) {
        expect(*size < memory.size(), "a frame is larger than its ring");
        maybeScribble();
        std::vector<uint8_t> frame(*size);
        reader.copy(frame);
        reader.pop();
        if (touched) continue;
        expect(!written.empty() && frame == written.front(), "a frame changed on its way");
        written.pop_front();
      } else {
        expect(touched || written.empty(), "a frame was lost");
      }
    }
  } catch (const ipc::BrokenRing&) {
    expect(touched, "a sound ring was taken for a broken one");
  }
}

}  // namespace bulkhead::testing

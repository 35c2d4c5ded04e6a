#include "ipc/base/ring.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "ipc/base/architecture.h"
#include "ipc/base/mapping.h"

namespace bulkhead::ipc {
namespace {

using Frame = std::vector<uint8_t>;

Frame randomFrame(std::mt19937& random, size_t largest) {
  Frame frame(random() % (largest + 1));
  std::ranges::generate(frame, [&] { return static_cast<uint8_t>(random()); });
  return frame;
}

std::optional<Frame> take(RingReader& reader) {
  const auto size = reader.peek();
  if (!size) return std::nullopt;
  Frame frame(*size);
  reader.copy(MutableBytes(frame).first(*size / 3));
  reader.copy(MutableBytes(frame).subspan(*size / 3), *size / 3);
  reader.pop();
  return frame;
}

size_t roomFor(const Frame& frame) { return ringBytesFor(frame.size()) - sizeof(RingHeader); }

TEST(Ring, RandomFramesWrapAroundAndAreRefusedOnlyWhenItIsFull) {
  for (unsigned seed = 1; seed <= 30; seed++) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    const size_t room = 8 * (1 + (random() % 100));
    const Mapping memory = Mapping::anonymous(sizeof(RingHeader) + room);
    RingWriter writer(memory.bytes());
    std::optional<RingReader> reader(memory.bytes());
    std::deque<Frame> model;
    size_t used = 0;
    for (int step = 0; step < 1000; step++) {
      if (random() % 2 == 0) {
        const Frame frame = randomFrame(random, room >> (random() % 5));
        const size_t split = random() % (frame.size() + 1);
        const bool fits = used + roomFor(frame) <= room;
        ASSERT_EQ(writer.tryWrite(Bytes(frame).first(split), Bytes(frame).subspan(split)), fits);
        if (fits) used += roomFor(model.emplace_back(frame));
      } else if (model.empty()) {
        ASSERT_EQ(take(*reader), std::nullopt);
      } else {
        ASSERT_EQ(take(*reader), model.front());
        used -= roomFor(model.front());
        model.pop_front();
      }
      // As when its port moves to another context.
      if (random() % 20 == 0) reader.emplace(memory.bytes());
      ASSERT_EQ(reader->empty(), model.empty());
    }
  }
}

TEST(Ring, ASleepingReaderIsWokenOnceAndMissesNothing) {
  constexpr int kFrames = 5000;
  const Mapping memory = Mapping::anonymous(16 * kKiB);
  RingReader reader(memory.bytes());
  std::atomic<int> rings = 0;
  std::jthread writing([&] {
    RingWriter writer(memory.bytes());
    std::mt19937 random(kFrames);  // NOLINT(bugprone-random-generator-seed): the reader makes the same frames.
    for (int i = 0; i < kFrames; i++) {
      for (const Frame frame = randomFrame(random, 200); !writer.tryWrite(frame);) std::this_thread::yield();
      if (!writer.mustWakeReader()) continue;
      rings++;
      rings.notify_one();
    }
  });

  std::mt19937 random(kFrames);  // NOLINT(bugprone-random-generator-seed): see above.
  int sleeps = 0;
  for (int i = 0; i < kFrames; i++) {
    while (reader.empty()) {
      const int heard = rings;
      sleeps++;
      if (reader.trySleep()) rings.wait(heard);
    }
    EXPECT_EQ(take(reader), randomFrame(random, 200));
  }
  writing.join();
  EXPECT_LE(rings, sleeps);
}

TEST(Ring, ImpossiblePositionsAndLengthsAreRefused) {
  const Mapping memory = Mapping::anonymous(kPageBytes);
  auto& header = *reinterpret_cast<RingHeader*>(memory.bytes().data());
  auto& length = *reinterpret_cast<uint64_t*>(memory.bytes().data() + sizeof header);
  const std::vector<std::pair<uint64_t, uint64_t>> lies{{kPageBytes, 0}, {UINT64_MAX, 0}, {4, 0}, {16, 9}, {16, -4}};
  for (const auto& [tail, bytes] : lies) {
    header.tail = tail;
    length = bytes;
    EXPECT_THROW(RingReader(memory.bytes()).peek(), BrokenRing) << tail << " " << bytes;
  }
  EXPECT_THROW(RingReader(memory.bytes().first(sizeof header)), BrokenRing);
}

}  // namespace
}  // namespace bulkhead::ipc

#include "ipc/embedding/channel.h"

#include <gtest/gtest.h>
#include <poll.h>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "ipc/base/unix_socket.h"

namespace bulkhead::ipc {
namespace {

struct Line {
  Line() : Line(socketPair(SOCK_STREAM | SOCK_NONBLOCK)) {}
  explicit Line(std::array<kj::AutoCloseFd, 2> doorbells)
      : host(Channel::Side::kHost, memory, kj::mv(doorbells[0])),
        sandbox(Channel::Side::kSandbox, memory, kj::mv(doorbells[1])) {}

  kj::AutoCloseFd memory = createMemory("test", Channel::kMemoryBytes);
  Channel host;
  Channel sandbox;
};

struct OwnFrame {
  static OwnFrame random(std::mt19937& random) {
    const auto part = [&] {
      // Often near a multiple of the size of a piece.
      const size_t nearPiece = ((1 + (random() % 6)) * 15 * kKiB) - (random() % 40);
      std::string text(std::array<size_t, 4>{0, 0, random() % 100, nearPiece}[random() % 4], '\0');
      for (size_t i = 0; i < text.size(); i += 1 + (random() % 500)) text[i] = static_cast<char>(random());
      return text;
    };
    return {static_cast<Frame::Kind>(random() % std::to_underlying(Frame::kLog)), static_cast<uint32_t>(random()),
            part(), part(), part()};
  }

  static OwnFrame of(const Frame& frame) {
    return {frame.kind, frame.id, std::string(frame.name), std::string(frame.text), std::string(asText(frame.value))};
  }

  Frame view() const { return {.kind = kind, .id = id, .name = name, .text = text, .value = asBytes(value)}; }
  bool operator==(const OwnFrame&) const = default;

  Frame::Kind kind;
  uint32_t id;
  std::string name;
  std::string text;
  std::string value;
};

void awaitWork(Channel& channel) {
  if (!channel.trySleep()) return;
  pollfd doorbell{.fd = channel.doorbell(), .events = POLLIN, .revents = 0};
  ASSERT_EQ(poll(&doorbell, 1, 30'000), 1) << "a wake-up was lost";
  channel.answerDoorbell();
}

TEST(Channel, RandomFramesArriveWholeAndInOrder) {
  for (unsigned seed = 1; seed <= 10; seed++) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(seed);
    Line line;
    std::deque<OwnFrame> written;
    OwnFrame next = OwnFrame::random(random);
    size_t sent = 0;
    for (int step = 0; step < 200; step++) {
      if (random() % 2 == 0) {
        if (!line.sandbox.write(next.view(), sent)) continue;
        written.push_back(std::exchange(next, OwnFrame::random(random)));
        sent = 0;
        continue;
      }
      const std::optional<Frame> frame = line.host.read(SIZE_MAX);
      ASSERT_EQ(frame.has_value(), !written.empty());
      if (frame) {
        ASSERT_TRUE(OwnFrame::of(*frame) == written.front());
        written.pop_front();
      }
      if (random() % 2 == 0) line.host.trim();
    }
  }
}

TEST(Channel, NeitherASleepingReaderNorASleepingWriterMissesItsTurn) {
  constexpr int kFrames = 300;
  Line line;
  const std::jthread writer([&] {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests are seeded.
    for (int i = 0; i < kFrames; i++) {
      const OwnFrame frame = OwnFrame::random(random);
      for (size_t sent = 0; !line.sandbox.write(frame.view(), sent);) awaitWork(line.sandbox);
    }
  });
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests are seeded.
  for (int i = 0; i < kFrames; i++) {
    std::optional<Frame> frame;
    while (!(frame = line.host.read(SIZE_MAX))) awaitWork(line.host);
    EXPECT_TRUE(OwnFrame::of(*frame) == OwnFrame::random(random));
  }
}

TEST(Channel, AFrameOverTheLimitIsRefusedByItsHeader) {
  Line line;
  const std::string text(kMiB, 'x');
  size_t sent = 0;
  line.sandbox.write({.kind = Frame::kLog, .name = "abc", .text = "de"}, sent);
  EXPECT_TRUE(line.host.read(5));
  sent = 0;
  EXPECT_FALSE(line.sandbox.write({.kind = Frame::kLog, .name = "a", .text = text}, sent));
  EXPECT_THROW(line.host.read(kMiB), FrameTooLarge);
}

TEST(Channel, ScribblingGivesFramesWithinTheLimitOrAnException) {
  constexpr size_t kLimit = 400 * kKiB;
  int refusals = 0;
  for (unsigned seed = 1; seed <= 200; seed++) {
    std::mt19937 random(seed);
    Line line;
    size_t sent = 0;
    line.sandbox.write(OwnFrame::random(random).view(), sent);
    const Mapping memory = Mapping::shared(line.memory, Channel::kMemoryBytes);
    // The positions, and the header of the first frame.
    const MutableBytes target = memory.bytes().subspan(Channel::kMemoryBytes / 2, 64 + sizeof(RingHeader) + 32);
    for (int i = 0; i < 8; i++) target[random() % target.size()] = random();
    try {
      while (const auto frame = line.host.read(kLimit)) {
        ASSERT_LE(frame->name.size() + frame->text.size() + frame->value.size(), kLimit);
      }
    } catch (const std::runtime_error&) {
      refusals++;
    }
  }
  EXPECT_GT(refusals, 0);
}

TEST(Channel, WhatWasWrittenOutlivesTheWriter) {
  Line line;
  size_t sent = 0;
  line.sandbox.write({.kind = Frame::kLog, .text = "last words"}, sent);
  EXPECT_TRUE(line.host.answerDoorbell());
  shutdown(line.sandbox.doorbell(), SHUT_RDWR);
  EXPECT_FALSE(line.host.answerDoorbell());
  EXPECT_EQ(line.host.read(100).value().text, "last words");
}

}  // namespace
}  // namespace bulkhead::ipc

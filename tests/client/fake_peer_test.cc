// What no honest sandbox sends, and no real supervisor does on cue.
#include "tests/client/fake_peer.h"

#include <sys/socket.h>

#include <random>

#include "clients/cpp/clone/tree.h"
#include "ipc/base/system.h"
#include "tests/client/support.h"

namespace bulkhead::tests {
namespace {

using ipc::Frame;

const std::vector<uint8_t> kNoArguments = clone::encode(Value::Array{});

/** A client of a FakePeer. The peer vanishes first, so that nothing waits for it. */
struct Pair {
  Pair() {
    auto connecting = std::async(std::launch::async, [] { return Runtime::connect(FakePeer::kPath); });
    peer.greet();
    runtime = connecting.get();
  }
  Pair(const Pair&) = delete;
  ~Pair() { peer.vanish(); }

  /** The peer's part in a first spawn. */
  std::vector<std::function<void()>> spawnSteps() {
    return {[this] { peer.awaitMaking(); }, [this] { peer.sendOpened(); },  [this] { peer.await(Frame::kFreeze); },
            [this] { peer.sendFrozen(); },  [this] { peer.awaitMaking(); }, [this] { peer.sendOpened(); }};
  }

  void spawn(SandboxOptions options = {}) {
    options.limits.valueBytes = 1 << 20;
    options.limits.hostCalls = 4;
    options.host.emplace("large", [](auto&) { return std::string(100'000, 'x'); });
    options.asyncHost.emplace("never", [this](auto&, auto reply) { unanswered.push_back(reply); });
    options.fetch = [](auto&, auto) {};
    auto spawning = runtime->spawnAsync(std::move(options));
    for (const auto& step : spawnSteps()) step();
    sandbox = spawning.get();
  }

  std::future<Value> call(const Limits& limits = {}) {
    auto result = sandbox->callAsync("f", {}, {.limits = limits});
    peer.await(Frame::kCall);
    return result;
  }

  void expectViolation(std::future<Value> result) {
    EXPECT_EQ(peer.awaitStop(), "violation");
    // As if it had died of something else meanwhile.
    peer.sendEnded("crashed");
    EXPECT_EQ(failureOf(std::move(result)).reason(), Reason::kViolation);
    EXPECT_EQ(sandbox->close().reason, Reason::kViolation);
  }

  FakePeer peer;
  std::vector<Reply<Value>> unanswered;
  std::optional<Runtime> runtime;
  std::optional<Sandbox> sandbox;
};

Frame hostCall(std::string_view name, uint32_t id) {
  return {.kind = Frame::kHostCall, .flags = Frame::kIsAsync, .id = id, .name = name, .value = kNoArguments};
}

TEST(HostileSandbox, EachBadFrameIsAViolation) {
  const std::string large(2 << 20, 'x');
  const std::vector<uint8_t> number = clone::encode(1);
  const std::vector<std::vector<Frame>> cases{
      {{.kind = Frame::kRun}},
      {{.kind = static_cast<Frame::Kind>(200)}},  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange)
      {{.kind = Frame::kLog, .name = "shout"}},
      {{.kind = Frame::kResult, .value = asBytes("no clone")}},
      {{.kind = Frame::kResult, .value = asBytes(large)}},
      {{.kind = Frame::kResult, .value = asBytes(large).first((1 << 20) + 1)}},
      {{.kind = Frame::kFailure, .text = std::string_view(large).substr(0, 1 << 20)}},
      {{.kind = Frame::kHostCall, .id = 1, .name = "large", .value = asBytes("no clone")}},
      {{.kind = Frame::kHostCall, .id = 1, .name = "large", .value = number}},
      {{.kind = Frame::kFetchCall, .id = 1, .value = kNoArguments}},
      {{.kind = Frame::kModuleCall, .id = 1, .name = "any"}},
      {{.kind = Frame::kResult, .call = 999, .value = number}},
      {{.kind = Frame::kCaughtUp}, {.kind = Frame::kCaughtUp}},
      {hostCall("unknown", 1)},
      {hostCall("never", 0)},
      {hostCall("never", 1), hostCall("never", 1)},
  };
  for (int index = 0; const auto& frames : cases) {
    SCOPED_TRACE(index++);
    Pair pair;
    pair.spawn();
    auto result = pair.call();
    for (const Frame& frame : frames) pair.peer.send(frame);
    pair.expectViolation(std::move(result));
  }
}

TEST(HostileSandbox, HostCallsWithoutEndAreAViolationWhetherOrNotTheyAreAnswered) {
  for (const char* name : {"never", "large"}) {
    Pair pair;
    pair.spawn();
    auto result = pair.call();
    for (uint32_t id = 1; pair.peer.send(hostCall(name, id));) id++;
    pair.expectViolation(std::move(result));
    EXPECT_LE(pair.unanswered.size(), 4 + 2 + 2);
  }
}

TEST(HostileSandbox, ABrokenRingIsAViolation) {
  Pair pair;
  pair.spawn();
  auto result = pair.call();
  pair.peer.ringHeader().tail = uint64_t{1} << 40;
  send(pair.peer.channel().doorbell(), "", 1, MSG_NOSIGNAL);
  pair.expectViolation(std::move(result));
}

TEST(HostileSandbox, AFrameBetweenCallsIsNotTakenForAnAnswer) {
  Pair pair;
  pair.spawn();
  pair.peer.send({.kind = Frame::kResult, .value = kNoArguments});
  pair.expectViolation(pair.sandbox->callAsync("f"));
}

TEST(HostileSandbox, OneThatHangsUpOrStopsHalfwayTimesOut) {
  for (const bool hangsUp : {false, true}) {
    Pair pair;
    pair.spawn();
    auto result = pair.call({.wallMs = 20});
    if (hangsUp) {
      shutdown(pair.peer.channel().doorbell(), SHUT_RDWR);
    } else {
      pair.peer.sendStartOfResult();
    }
    EXPECT_EQ(pair.peer.awaitStop(), "timeout");
    pair.peer.sendEnded("timeout");
    EXPECT_EQ(failureOf(std::move(result)).reason(), Reason::kTimeout);
  }
}

TEST(HostileSandbox, RandomFramesEndInAnAnswerOrAStop) {
  for (unsigned seed = 1; seed <= 60; seed++) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Pair pair;
    pair.spawn({.modules = {{"log", ""}}});
    auto result = pair.call();
    for (int i = 0; i < 20; i++) {
      std::vector<uint8_t> value = clone::encode(Value::Array{"GET", "a:b", Value::Array{}, nullptr});
      if (random() % 8 == 0) value[random() % value.size()] = random();
      const auto kind = static_cast<Frame::Kind>(std::to_underlying(Frame::kLog) - (random() % (i < 10 ? 4 : 6)));
      const std::string_view name = kind != Frame::kHostCall ? "log" : std::array{"large", "never"}[random() % 2];
      const auto flags = static_cast<uint8_t>(random());
      const auto id = static_cast<uint32_t>(random() % 50);
      pair.peer.send({.kind = kind, .flags = flags, .id = id, .name = name, .value = value});
    }
    pair.peer.sendEnded("crashed");
    result.wait();
    const Reason reason = pair.sandbox->close().reason;
    EXPECT_TRUE(reason == Reason::kCrashed || reason == Reason::kViolation);
  }
}

TEST(FakeSupervisor, TheBoardTellsOfEachCall) {
  Pair pair;
  pair.spawn();
  const ipc::CallSlot& slot = pair.peer.slot();
  const auto before = Clock::now().time_since_epoch().count();
  auto result = pair.call({.cpuMs = 1.5, .wallMs = kUnlimited});
  EXPECT_EQ(slot.serial, 1);
  EXPECT_GE(slot.startedAt, before);
  EXPECT_EQ(slot[ipc::Limit::kCpu].limit, 1'500'000);
  EXPECT_EQ(slot[ipc::Limit::kWall].limit, 0);
  pair.peer.send({.kind = Frame::kResult, .value = kNoArguments});
  result.get();
  EXPECT_EQ(slot.serial, 2);
}

TEST(HostileSandbox, ItGetsNoMoreCreditForSpinningThanItsHostHasKeptItWaiting) {
  Pair pair;
  pair.spawn({.host = {{"slow", [](auto&) { return std::this_thread::sleep_for(1ms), 1; }}}});
  [[maybe_unused]] const auto pending = pair.call({.cpuMs = 1, .blockMs = 1});
  const auto claim = [&](uint8_t flags) {
    pair.peer.send({.kind = Frame::kHostCall,
                    .flags = flags,
                    .spunMicroseconds = 60'000,
                    .id = 1,
                    .name = "slow",
                    .value = kNoArguments});
    pair.peer.await(Frame::kHostReturn);
    return std::pair<int64_t, int64_t>(pair.peer.slot()[ipc::Limit::kCpu].credit / 1000,
                                       pair.peer.slot()[ipc::Limit::kBlock].credit / 1000);
  };
  EXPECT_EQ(claim(0), std::pair(0L, 0L));
  EXPECT_EQ(claim(0), std::pair(100L, 100L));
  EXPECT_EQ(claim(Frame::kIsNewTurn), std::pair(200L, 0L));
}

TEST(FakeSupervisor, WhatCameWhileTheHostWasBusyCounts) {
  for (const bool ends : {false, true}) {
    Pair pair;
    std::atomic<bool> isSent = false;
    std::promise<void> busy;
    // The runtime's thread is held here until the deadline has passed, or the sandbox has ended.
    pair.spawn({.onLog = [&](auto, std::string_view text) {
      if (text != "busy") return;
      busy.set_value();
      waitUntil([&] { return isSent.load(); });
    }});
    auto result = pair.call({.wallMs = 500});
    const auto late = Clock::now() + 510ms;
    pair.peer.send({.kind = Frame::kLog, .name = "log", .text = "busy"});
    busy.get_future().wait();
    pair.peer.send({.kind = Frame::kLog, .name = "log", .text = "more"});
    pair.peer.send({.kind = Frame::kResult, .value = kNoArguments});
    if (ends) pair.peer.sendEnded("memory"), pair.sandbox->usage();
    if (!ends) std::this_thread::sleep_until(late);
    isSent = true;
    EXPECT_EQ(result.get(), Value::Array{});
  }
}

TEST(FakeSupervisor, ItMayVanishOrTalkNonsenseAtEachPoint) {
  for (size_t point = 0; point < 26; point++) {
    SCOPED_TRACE(point);
    Pair pair;
    FakePeer& peer = pair.peer;
    auto steps = pair.spawnSteps();
    steps.insert(steps.end(),
                 {[&] { peer.await(Frame::kRun); }, [&] { peer.send(hostCall("same", 1)); },
                  [&] { peer.await(Frame::kHostReturn); }, [&] { peer.send({.kind = Frame::kFailure, .name = "Oh"}); },
                  [&] { peer.awaitUsageRequest(), peer.sendUsage(); }, [&] { peer.awaitStop(); }});
    auto ending = std::async(std::launch::async, [&] {
      try {
        Sandbox sandbox = pair.runtime->spawn({.host = {{"same", [](auto& given) { return given; }}}});
        const SandboxError error = thrownBy([&] { sandbox.run(""); });
        return error.name() == "Oh" ? sandbox.close().reason : error.reason();
      } catch (const SandboxError& error) {
        return error.reason();
      }
    });
    for (const auto& step : std::span(steps).first(point / 2)) step();
    point % 2 == 0 ? peer.vanish() : peer.sendGarbage();
    EXPECT_EQ(ending.get(), Reason::kCrashed);
  }
}

TEST(FakeSupervisor, AnotherVersionIsRefused) {
  FakePeer peer;
  auto connecting = std::async(std::launch::async, [] { Runtime::connect(FakePeer::kPath); });
  peer.greet(999);
  peer.vanish();
  EXPECT_TRUE(has(thrownBy<std::runtime_error>([&] { connecting.get(); }).what(), "version 999"));
}

}  // namespace
}  // namespace bulkhead::tests

#include <random>

#include "tests/client/support.h"

namespace bulkhead::tests {
namespace {

using Calls = WithRuntime;
using CallLimits = WithRuntime;
using Threads = WithRuntime;

TEST_F(Calls, RunLoadAndCallShareOneGlobalObject) {
  Sandbox sandbox = runtime_.spawn();
  EXPECT_EQ(sandbox.run("return input.a + await 2", {.globals = {{"input", Value::Object{{"a", 1}}}}}), 3);
  sandbox.load("let count = 0; function add(n) { return count += n }");
  sandbox.loadAsync("export const twice = async (n) => 2 * n").get();
  EXPECT_EQ(sandbox.call("add", {5}), 5);
  EXPECT_EQ(sandbox.callAsync("add", {2}).get(), 7);
  EXPECT_EQ(sandbox.call("twice", {4}), 8);
  EXPECT_EQ(sandbox.runAsync("return count").get(), 7);
  EXPECT_TRUE(sandbox.run("").isUndefined());
}

TEST_F(Calls, ValuesOfEverySizeComeBackTheSame) {
  Sandbox sandbox = runtime_.spawn();
  sandbox.load("const echo = (value) => value");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): tests are seeded.
  for (size_t size = 0; size < 3'000'000; size = (2 * size) + (random() % 100)) {
    Value::Bytes bytes(size);
    for (size_t i = 0; i < size; i += 97) bytes[i] = random();
    const Value value = Value::Array{"é", std::move(bytes), nullptr};
    ASSERT_TRUE(sandbox.call("echo", {value}) == value) << size;
    ASSERT_TRUE(sandbox.callAsync("echo", {value}).get() == value) << size;
  }
}

TEST_F(Calls, AnErrorHasTheScriptsOwnDetailsAndLeavesTheSandboxUsable) {
  Sandbox sandbox = runtime_.spawn();
  sandbox.run("console.log('of an earlier call')");
  const SandboxError error = thrownBy(
      [&] { sandbox.run("console.warn('about', 2);\nthrow new RangeError('too far')", {.filename = "rule.js"}); });
  EXPECT_EQ(error.reason(), Reason::kError);
  EXPECT_EQ(error.name(), "RangeError");
  EXPECT_STREQ(error.what(), "too far");
  EXPECT_TRUE(has(error.stack(), "rule.js:2:"));
  EXPECT_EQ(error.logs(), (Logs{{"warn", "about 2"}}));
  EXPECT_GT(error.usage().wallMs, 0);
  EXPECT_EQ(sandbox.run("return 1"), 1);
}

TEST_F(Calls, AResultThatAValueCannotHoldIsAnError) {
  Sandbox sandbox = runtime_.spawn();
  EXPECT_EQ(failureOf(sandbox.runAsync("const a = []; a.push(a); return a")).name(), "DataCloneError");
  EXPECT_EQ(failureOf(sandbox.runAsync("return Symbol()")).name(), "DataCloneError");
  EXPECT_EQ(sandbox.run("return 1"), 1);
}

TEST_F(Calls, TenThousandQueueInOrder) {
  Sandbox sandbox = runtime_.spawn();
  sandbox.load("let count = 0; const next = () => count++");
  std::vector<std::future<Value>> results(10'000);
  std::ranges::generate(results, [&] { return sandbox.callAsync("next"); });
  EXPECT_EQ(sandbox.call("next"), 10'000);
  for (int expected = 0; auto& result : results) ASSERT_EQ(result.get(), expected++);
}

TEST_F(Calls, AFullQueueRefusesAndCloseFailsTheRest) {
  Sandbox sandbox = runtime_.spawn();
  auto running = sandbox.runAsync("await new Promise((done) => setTimeout(done, 1e6))");
  const std::string source(10 << 20, ' ');
  std::vector<std::future<Value>> queued(26);
  std::ranges::generate(queued, [&] { return sandbox.runAsync(source); });
  EXPECT_EQ(failureOf(std::move(queued.back())).reason(), Reason::kOverloaded);
  EXPECT_EQ(sandbox.close().reason, Reason::kTerminated);
  EXPECT_EQ(failureOf(std::move(running)).reason(), Reason::kTerminated);
  EXPECT_EQ(failureOf(std::move(queued.front())).reason(), Reason::kTerminated);
}

TEST_F(Calls, CancellingAQueuedCallOnlyRemovesIt) {
  std::promise<Reply<Value>> asked;
  Sandbox sandbox = runtime_.spawn({.asyncHost = {{"wait", [&](auto&, auto reply) { asked.set_value(reply); }}}});
  auto first = sandbox.runAsync("return await host.wait()");
  const std::stop_source stop;
  auto second = sandbox.runAsync("globalThis.ran = true", {.stop = stop.get_token()});
  stop.request_stop();
  EXPECT_EQ(failureOf(std::move(second)).reason(), Reason::kTerminated);
  asked.get_future().get().resolve(1);
  EXPECT_EQ(first.get(), 1);
  EXPECT_EQ(thrownBy([&] { sandbox.run("ran = true", {.stop = stop.get_token()}); }).reason(), Reason::kTerminated);
  EXPECT_EQ(sandbox.run("return typeof ran"), "undefined");
}

TEST_F(Calls, CancellingARunningCallStopsTheSandbox) {
  Milestone milestone;
  Sandbox sandbox = runtime_.spawn({.host = {milestone.function()}});
  const std::stop_source stop;
  const std::jthread canceller([&] { milestone.await(), stop.request_stop(); });
  const SandboxError error =
      thrownBy([&] { sandbox.run("console.log('so far'); host.reached(); for (;;);", {.stop = stop.get_token()}); });
  EXPECT_EQ(error.reason(), Reason::kTerminated);
  EXPECT_EQ(error.logs(), (Logs{{"log", "so far"}}));
  EXPECT_TRUE(sandbox.isClosed());
}

TEST_F(Calls, CloseMayBeRepeatedAndLaterCallsFail) {
  Sandbox sandbox = runtime_.spawn();
  sandbox.run("for (const end = Date.now() + 20; Date.now() < end;);");
  const Usage usage = sandbox.usage();
  EXPECT_GT(usage.cpuMs, 0);
  EXPECT_GT(usage.peakBytes, 0);
  const Outcome outcome = sandbox.close();
  EXPECT_EQ(outcome.reason, Reason::kCompleted);
  EXPECT_GE(outcome.wallMs, usage.wallMs);
  EXPECT_EQ(sandbox.closeAsync().get().wallMs, outcome.wallMs);
  EXPECT_EQ(sandbox.usageAsync().get().wallMs, outcome.wallMs);
  const SandboxError error = thrownBy([&] { sandbox.run(""); });
  EXPECT_EQ(error.reason(), Reason::kCompleted);
  EXPECT_STREQ(error.what(), "the sandbox is closed");
}

TEST_F(Calls, WorkersLogThroughTheHostAndGoOnInTheNextCall) {
  Logs logs;
  Sandbox sandbox = runtime_.spawn(
      {.onLog = [&](auto level, auto text) { logs.emplace_back(std::string(level), std::string(text)); }});
  sandbox.load(R"js(
    const worker = new Worker("data:,onmessage = ({ data }) => { console.error(data); postMessage(0) }");
    const say = (text) => new Promise((done) => { worker.onmessage = () => done(); worker.postMessage(text); });)js");
  sandbox.call("say", {"one\ntwo"});
  EXPECT_EQ(logs, (Logs{{"error", "one"}, {"error", "two"}}));
  EXPECT_EQ(failureOf(sandbox.runAsync("await say('three'); throw 1")).logs(), (Logs{{"error", "three"}}));
}

TEST_F(CallLimits, EachStopsTheSandboxWithItsReason) {
  struct Case {
    Limits limits;
    std::string body;
    Reason reason;
  };
  for (const auto& [limits, body, reason] :
       std::vector<Case>{{{.cpuMs = 30}, "for (;;);", Reason::kCpu},
                         {{.wallMs = 50}, "for (;;);", Reason::kTimeout},
                         {{.wallMs = 50}, "await new Promise((done) => setTimeout(done, 1e6))", Reason::kTimeout},
                         {{.blockMs = 30}, "for (;;);", Reason::kBlocked},
                         {{.memoryMb = 16}, "for (const all = [];;) all.push(new Array(1e4).fill(0))", Reason::kMemory},
                         {{.outputBytes = 1000}, "for (;;) console.log('')", Reason::kOutput},
                         {{}, "console.log('x'.repeat(3e7))", Reason::kOutput}}) {
    SCOPED_TRACE(body);
    Sandbox sandbox = runtime_.spawn({.limits = limits});
    const std::string source = "console.log('first');" + body;
    const SandboxError error =
        reason == Reason::kTimeout ? failureOf(sandbox.runAsync(source)) : thrownBy([&] { sandbox.run(source); });
    EXPECT_EQ(error.reason(), reason) << error.what();
    // On a crowded machine the time may be up before it has begun.
    if (reason != Reason::kTimeout) {
      EXPECT_EQ(error.logs().at(0), (Log{"log", "first"}));
    }
    EXPECT_GT(error.usage().wallMs, 0);
    EXPECT_EQ(thrownBy([&] { sandbox.run(""); }).reason(), reason);
    EXPECT_EQ(sandbox.close().reason, reason);
  }
}

TEST_F(CallLimits, ACallsOwnOverrideTheSandboxsAndCountFromItsStart) {
  Sandbox sandbox = runtime_.spawn({.limits = {.wallMs = 1, .outputBytes = 10}});
  const std::string nap = "console.log('123456789'); await new Promise((done) => setTimeout(done, 20))";
  for (int i = 0; i < 3; i++) sandbox.run(nap, {.limits = {.wallMs = kUnlimited}});
  EXPECT_EQ(thrownBy([&] { sandbox.run("await new Promise((done) => setTimeout(done, 1e6))"); }).reason(),
            Reason::kTimeout);
}

TEST_F(CallLimits, AScriptThatOnlyWaitsForItsHostTimesOutToo) {
  Sandbox sandbox = runtime_.spawn({.host = {{"nap", [](auto&) { return std::this_thread::sleep_for(5ms), 0; }}}});
  EXPECT_EQ(thrownBy([&] { sandbox.run("for (;;) host.nap()", {.limits = {.wallMs = 30}}); }).reason(),
            Reason::kTimeout);
}

TEST_F(CallLimits, TooLargeAValueIsAnErrorInEachDirection) {
  Value large = std::string(2000, 'x');
  Sandbox sandbox = runtime_.spawn({.limits = {.valueBytes = 1000}, .host = {{"large", [&](auto&) { return large; }}}});
  EXPECT_TRUE(has(thrownBy([&] { sandbox.call("String", {large}); }).what(), "1000"));
  for (const char* body : {"return 'x'.repeat(2000)", "host.large()", "host.large('x'.repeat(2000))"}) {
    const SandboxError error = failureOf(sandbox.runAsync(body));
    EXPECT_EQ(error.reason(), Reason::kError);
    EXPECT_TRUE(has(error.what(), "1000"));
  }
  EXPECT_EQ(sandbox.call("String", {large}, {.limits = {.valueBytes = kUnlimited}}), large);
}

TEST_F(CallLimits, BadOptionsAreNamed) {
  const auto complaint = [&](const SandboxOptions& options) -> std::string {
    return thrownBy<std::invalid_argument>([&] { runtime_.spawn(options); }).what();
  };
  EXPECT_TRUE(has(complaint({.limits = {.cpuMs = -1}}), "limits.cpuMs must be a number above zero"));
  EXPECT_TRUE(has(complaint({.limits = {.wallMs = 0}}), "limits.wallMs"));
  EXPECT_TRUE(has(complaint({.limits = {.memoryMb = kUnlimited - kUnlimited}}), "limits.memoryMb"));
  EXPECT_TRUE(has(complaint({.limits = {.hostCalls = 1.5}}), "limits.hostCalls must be a whole number"));
  EXPECT_TRUE(has(complaint({.host = {{"absent", nullptr}}}), "absent"));
  EXPECT_TRUE(has(complaint({.cwd = std::string("a\0b", 3)}), "cwd"));
  EXPECT_TRUE(has(complaint({.env = {{"A=B", "C"}}}), "A=B"));
  EXPECT_TRUE(has(complaint({.env = {{"A", std::string(200'000, 'x')}}}), "the most is"));
  EXPECT_TRUE(has(thrownBy([&] { runtime_.spawn({.limits = {.memoryMb = 0.01}}); }).what(), "limits.memoryMb"));
  Sandbox sandbox = runtime_.spawn();
  EXPECT_TRUE(has(thrownBy<std::invalid_argument>([&] { sandbox.run("", {.limits = {.memoryMb = 64}}); }).what(),
                  "whole life"));
}

TEST_F(Threads, EachRunsTheHostFunctionsOfItsOwnSandbox) {
  // The runtime's own thread is there too, and must leave them alone.
  runtime_.spawnAsync().get();
  std::vector<std::jthread> threads(6);
  std::ranges::generate(threads, [&] {
    return std::jthread([&] {
      const auto isOwn = [own = std::this_thread::get_id()](auto&) { return std::this_thread::get_id() == own; };
      for (int round = 0; round < 10; round++) {
        Sandbox sandbox = runtime_.spawn({.host = {{"isOwn", isOwn}}});
        for (int i = 0; i < 20; i++) ASSERT_EQ(sandbox.call("host.isOwn"), true);
        ASSERT_EQ(failureOf(sandbox.runAsync("throw 1")).reason(), Reason::kError);
      }
    });
  });
}

TEST_F(Threads, SeveralShareOneSandbox) {
  Sandbox sandbox = runtime_.spawn({.host = {{"same", [](auto& given) { return given[0]; }}}});
  sandbox.load("let count = 0; const next = (n) => (count++, host.same(n))");
  std::vector<std::jthread> threads;
  for (int first = 0; first < 4000; first += 1000) {
    threads.emplace_back([&, first] {
      for (int n = first; n < first + 300; n++) {
        ASSERT_EQ(n % 3 == 0 ? sandbox.callAsync("next", {n}).get() : sandbox.call("next", {n}), n);
        if (n % 50 == 0) sandbox.usage();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(sandbox.run("return count"), 1200);
}

TEST_F(Threads, ClosingFromAnotherEndsTheWait) {
  for (const bool closesRuntime : {false, true}) {
    Milestone milestone;
    Sandbox sandbox = runtime_.spawn({.host = {milestone.function()}});
    const std::jthread closer([&] {
      milestone.await();
      closesRuntime ? runtime_.close() : void(sandbox.close());
    });
    const SandboxError error = thrownBy([&] { sandbox.run("host.reached(); for (;;);"); });
    EXPECT_EQ(error.reason(), Reason::kTerminated);
    EXPECT_EQ(error.isRuntimeGone(), closesRuntime);
  }
}

}  // namespace
}  // namespace bulkhead::tests

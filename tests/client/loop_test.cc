// The core as a binding drives it: from a loop of its own, with no other thread.
#include <poll.h>

#include "clients/cpp/clone/tree.h"
#include "clients/cpp/core/core.h"
#include "tests/client/support.h"

namespace bulkhead::tests {
namespace {

/** Its one function is `ask`, which it never answers by itself. */
struct Recorder final : core::Host {
  void call(core::Callee, core::Incoming&, core::Reply reply) override { replies.push_back(std::move(reply)); }
  void loadModule(std::string_view, core::Reply reply) override { replies.push_back(std::move(reply)); }
  void release(uint32_t) override {}
  void end() override {}
  void log(uint32_t, std::string_view, std::string_view) override { logs++; }

  std::vector<core::Reply> replies;
  size_t logs = 0;
};

using Slot = std::optional<core::Result<Value>>;

class Loop : public testing::Test {
 protected:
  std::shared_ptr<core::Sandbox> spawn() {
    core::SandboxOptions options{.host = host_, .functions = {{"ask"}}};
    options.hasLoadModule = options.hasLog = true;
    std::shared_ptr<core::Sandbox> sandbox;
    runtime_->spawn(std::move(options), [&](auto&& made) { sandbox = made.value(); });
    runUntil([&] { return sandbox != nullptr; });
    return sandbox;
  }

  static void run(core::Sandbox& sandbox, std::string_view body, Slot& slot, const core::Blocking* blocking = nullptr,
                  Limits limits = {}) {
    const auto keep = [&slot](core::Result<core::Incoming>&& result) {
      slot = result.transform([](const core::Incoming& value) { return clone::decode(value.clone, SIZE_MAX / 32); });
    };
    sandbox.call({.kind = core::Call::kRun, .source = body, .limits = limits}, keep, blocking);
  }

  bool isReadable(int milliseconds) {
    pollfd watched{.fd = runtime_->descriptor(), .events = POLLIN, .revents = 0};
    return poll(&watched, 1, milliseconds) == 1;
  }

  void turn() {
    do runtime_->poll();
    while (runtime_->spin());
  }

  template <typename Condition>
  void runUntil(Condition condition) {
    while (!condition() && isReadable(-1)) turn();
  }

  const std::shared_ptr<Recorder> host_ = std::make_shared<Recorder>();
  const std::shared_ptr<core::Runtime> runtime_ = core::Runtime::start({});
  const core::Blocking blocking_{.holdsUpAnswers = true};
};

TEST_F(Loop, ItIsPendingOnlyWhileADoneIsDueAndSleepsWhenIdle) {
  const auto sandbox = spawn();
  EXPECT_FALSE(runtime_->isPending());
  Slot result;
  run(*sandbox, "return [host.ask() instanceof Promise, await import('late').then((m) => m.default)]", result);
  runUntil([&] { return host_->replies.size() == 2; });
  EXPECT_TRUE(runtime_->isPending());
  while (isReadable(0)) turn();
  host_->replies[0].value({clone::encode(1)});
  host_->replies[1].module("export default 2");
  runUntil([&] { return result.has_value(); });
  EXPECT_EQ(result->value(), (Value::Array{true, 2}));
  EXPECT_FALSE(runtime_->isPending());
}

TEST_F(Loop, ABlockingCallRunsNoOtherSandboxsCallbacks) {
  const auto first = spawn();
  const auto second = spawn();
  Slot other;
  Slot earlier;
  Slot blocked;
  run(*first, "console.log(1); throw 1", other);
  run(*second, "return 2", earlier);
  // It is slow, so that it waits on the descriptor while the other sandbox answers.
  run(*second, "await new Promise((done) => setTimeout(done, 30)); throw 3", blocked, &blocking_);
  EXPECT_TRUE(earlier && blocked);
  EXPECT_FALSE(other);
  EXPECT_EQ(host_->logs, 0);
  runUntil([&] { return other.has_value(); });
  EXPECT_EQ(host_->logs, 1);
}

TEST_F(Loop, ABlockingCallDoesNotWaitForAnAnswerThatItHoldsUp) {
  const auto sandbox = spawn();
  Slot earlier;
  Slot blocked;
  run(*sandbox, "return await host.ask()", earlier);
  run(*sandbox, "", blocked, &blocking_);
  EXPECT_TRUE(has(blocked->error().message, "earlier call"));
  EXPECT_FALSE(host_->replies.at(0).isBlocking());
  host_->replies[0].value({clone::encode(5)});
  runUntil([&] { return earlier.has_value(); });
  EXPECT_EQ(earlier->value(), 5);
}

TEST_F(Loop, ABlockingCallCanBeInterruptedWhetherItSleepsOrIsKeptBusy) {
  const core::Blocking impatient{.isInterrupted = [] { return true; }};
  for (const char* body : {"for (;;);", "for (;;) console.log()"}) {
    Slot result;
    run(*spawn(), body, result, &impatient, {.outputBytes = kUnlimited});
    EXPECT_EQ(result->error().reason, Reason::kTerminated);
  }
}

TEST_F(Loop, AFloodDoesNotStarveAnotherSandboxOrTheLoop) {
  const auto flooding = spawn();
  const auto quiet = spawn();
  Slot flood;
  run(*flooding, "for (;;) console.log()", flood, nullptr, {.wallMs = kUnlimited, .outputBytes = kUnlimited});
  runUntil([&] { return host_->logs > 1000; });
  Slot result;
  run(*quiet, "await new Promise((done) => setTimeout(done, 1e6))", result, nullptr, {.wallMs = 20});
  runUntil([&] { return result.has_value(); });
  EXPECT_EQ(result->error().reason, Reason::kTimeout);
  EXPECT_FALSE(flood);
}

TEST_F(Loop, ASandboxThatIsDroppedIsFreedWithNoPoll) {
  std::shared_ptr<core::Sandbox> sandbox;
  const auto spawnBlocking = [&] {
    runtime_->spawn({.host = host_}, [&](auto&& made) { sandbox = made.value(); }, &blocking_);
  };
  spawnBlocking();
  const std::weak_ptr dropped = sandbox;
  sandbox->close(nullptr);
  EXPECT_EQ(host_.use_count(), 1);
  spawnBlocking();
  waitUntil([&] { return sandbox->usage([](auto&&) {}, &blocking_), dropped.expired(); });
}

TEST_F(Loop, ASandboxThatOutlivesItsRuntimeHoldsNoDescriptor) {
  const size_t before = openDescriptors();
  std::shared_ptr<core::Sandbox> sandbox;
  core::Runtime::start({})->spawn({}, [&](auto&& made) { sandbox = made.value(); }, &blocking_);
  EXPECT_EQ(openDescriptors(), before);
  Slot result;
  run(*sandbox, "", result, &blocking_);
  EXPECT_TRUE(result->error().isRuntimeGone);
}

}  // namespace
}  // namespace bulkhead::tests

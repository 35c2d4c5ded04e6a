#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "tests/client/support.h"

namespace bulkhead::tests {
namespace {

namespace fs = std::filesystem;

using Templates = WithRuntime;
using Programs = WithRuntime;
using Runtimes = WithRuntime;

/** Zygotes, spares, templates and sandboxes. */
std::vector<pid_t> childrenOf(pid_t supervisor) {
  const std::string id = std::to_string(supervisor);
  std::ifstream list("/proc/" + id + "/task/" + id + "/children");
  return {std::istream_iterator<pid_t>(list), {}};
}

TEST_F(Templates, SetUpRunsOnceAndEachSandboxIsAFreshCopy) {
  int setUps = 0;
  Template made = runtime_.makeTemplate({.setup = "const seen = [host.next()]; const see = (x) => seen.push(x)",
                                         .host = {{"next", [&](auto&) { return ++setUps; }}}});
  Sandbox first = made.spawn();
  first.call("see", {"a"});
  Sandbox second = made.spawnAsync({.env = {{"NAME", "second"}}}).get();
  made.close();
  EXPECT_EQ(first.run("return seen"), (Value::Array{1, "a"}));
  EXPECT_EQ(second.run("return [seen, typeof host.next, process.env.NAME]"),
            (Value::Array{Value::Array(1, 1), "undefined", "second"}));
  EXPECT_EQ(setUps, 1);
  EXPECT_STREQ(thrownBy([&] { made.spawn(); }).what(), "the template is closed");
}

TEST_F(Templates, ASetUpThatFailsSaysWhy) {
  const SandboxError error =
      thrownBy([&] { runtime_.makeTemplate({.setup = "console.log('so far');\nnull.x", .filename = "libraries.js"}); });
  EXPECT_EQ(error.name(), "TypeError");
  EXPECT_TRUE(has(error.stack(), "libraries.js:2:"));
  EXPECT_EQ(error.logs(), (Logs{{"log", "so far"}}));
  EXPECT_EQ(failureOf(runtime_.makeTemplateAsync({.setup = "for (;;);", .limits = {.cpuMs = 30}})).reason(),
            Reason::kCpu);
  EXPECT_TRUE(has(failureOf(runtime_.makeTemplateAsync({.setup = "new Worker('data:,onmessage = () => {}')"})).what(),
                  "orker"));
}

TEST_F(Templates, TheBareOneIsMadeAgainIfItDies) {
  Sandbox first = runtime_.spawn();
  for (const pid_t child : childrenOf(runtime_.pid())) kill(child, SIGKILL);
  EXPECT_EQ(thrownBy([&] { first.run("for (;;);"); }).reason(), Reason::kCrashed);
  // The supervisor may take a spawn or two to learn of all those deaths.
  waitUntil([&] {
    try {
      return runtime_.spawn().run("return 1") == 1;
    } catch (const SandboxError&) {
      return false;
    }
  });
}

TEST_F(Programs, HaveInputArgumentsAndOutput) {
  const ExecResult result = runtime_.exec(R"(
    const input = require("fs").readFileSync(0, "utf8");
    process.stdout.write(input.repeat(2));
    console.error(process.argv.slice(2), process.env.NAME);
    process.exitCode = 4;)",
                                          {.input = std::string(200'000, 'x'), .args = {"a"}, .env = {{"NAME", "b"}}});
  EXPECT_EQ(result.reason, Reason::kError);
  EXPECT_EQ(result.exitCode, 4);
  EXPECT_EQ(result.out.size(), 400'000);
  EXPECT_EQ(result.err, "[ 'a' ] b\n");
  EXPECT_GT(result.wallMs, 0);
}

TEST_F(Programs, FailInTheirResult) {
  EXPECT_TRUE(has(runtime_.exec("throw new Error('oh')").error, "oh"));
  EXPECT_EQ(runtime_.exec("for (;;);", {.limits = {.cpuMs = 30}}).reason, Reason::kCpu);
  EXPECT_EQ(runtime_.exec("setTimeout(() => {}, 1e6)", {.limits = {.wallMs = 30}}).reason, Reason::kTimeout);
  EXPECT_EQ(runtime_.exec("for (;;) console.log('x'.repeat(999))").reason, Reason::kOutput);
  const std::stop_source stop;
  auto spinning = runtime_.execAsync("for (;;);", {.stop = stop.get_token()});
  stop.request_stop();
  EXPECT_EQ(spinning.get().reason, Reason::kTerminated);
  EXPECT_EQ(runtime_.exec("", {.stop = stop.get_token()}).reason, Reason::kTerminated);
}

TEST_F(Programs, ReadOnlyWhatTheyAreGranted) {
  fs::create_directory("data");
  std::ofstream("data/a.txt") << "contents";
  const std::string source = "console.log(require('fs').readFileSync('a.txt', 'utf8'))";
  EXPECT_EQ(runtime_.exec(source, {.permissions = {.read = {"."}}, .cwd = "data"}).out, "contents\n");
  EXPECT_TRUE(has(runtime_.exec(source, {.cwd = "data"}).error, "EACCES"));
}

TEST_F(Programs, MoreThanTheSocketHoldsWaitInTheHost) {
  kill(runtime_.pid(), SIGSTOP);
  std::vector<std::future<ExecResult>> results(60);
  for (int i = 0; auto& result : results) {
    result =
        runtime_.execAsync("console.log(process.argv[2])", {.args = {std::to_string(i++), std::string(20'000, 'x')}});
  }
  kill(runtime_.pid(), SIGCONT);
  for (int i = 0; auto& result : results) EXPECT_EQ(result.get().out, std::to_string(i++) + "\n");
}

TEST_F(Runtimes, OverloadIsABoundedQueue) {
  Runtime small = Runtime::start({.maxSandboxes = 1, .maxQueue = 1});
  Sandbox first = small.spawn();
  const std::stop_source stop;
  auto cancelled = small.spawnAsync({.stop = stop.get_token()});
  EXPECT_EQ(thrownBy([&] { small.spawn(); }).reason(), Reason::kOverloaded);
  EXPECT_EQ(thrownBy([&] { small.exec(""); }).reason(), Reason::kOverloaded);
  stop.request_stop();
  EXPECT_EQ(failureOf(std::move(cancelled)).reason(), Reason::kTerminated);
  auto second = small.spawnAsync();
  first.close();
  EXPECT_EQ(second.get().run("return 1"), 1);
}

TEST_F(Runtimes, IfTheSupervisorDiesEverythingFails) {
  Sandbox sandbox = runtime_.spawn();
  auto running = sandbox.runAsync("for (;;);");
  auto queued = sandbox.runAsync("");
  auto program = runtime_.execAsync("for (;;);");
  kill(runtime_.pid(), SIGKILL);
  for (const SandboxError& error :
       {failureOf(std::move(running)), failureOf(std::move(queued)), failureOf(std::move(program)),
        thrownBy([&] { sandbox.run(""); }), thrownBy([&] { runtime_.spawn(); }), failureOf(runtime_.spawnAsync()),
        thrownBy([&] { runtime_.makeTemplate({}); }), thrownBy([&] { runtime_.exec(""); })}) {
    EXPECT_EQ(error.reason(), Reason::kCrashed);
    EXPECT_TRUE(error.isRuntimeGone());
  }
  EXPECT_EQ(sandbox.close().reason, Reason::kCrashed);
}

TEST_F(Runtimes, NothingIsLeftBehind) {
  const size_t before = openDescriptors();
  pid_t supervisor = 0;
  std::future<Value> abandoned;
  {
    Runtime runtime = Runtime::start();
    supervisor = runtime.pid();
    const size_t whenIdle = openDescriptors();
    for (int i = 0; i < 20; i++) {
      runtime.spawn().run("");
      thrownBy([&] { runtime.spawn().run("process.exit(1)"); });
      runtime.makeTemplate({.setup = "1"});
      runtime.exec("");
    }
    EXPECT_EQ(openDescriptors(), whenIdle);
    abandoned = runtime.spawn().runAsync("for (;;);");
  }
  EXPECT_EQ(failureOf(std::move(abandoned)).reason(), Reason::kTerminated);
  EXPECT_EQ(openDescriptors(), before);
  EXPECT_EQ(waitpid(supervisor, nullptr, WNOHANG), -1);
}

TEST_F(Runtimes, AHostWithNoDescriptorsLeftIsToldSo) {
  // The sanitizers need descriptors of their own.
  if (getenv("SANITIZED") != nullptr) GTEST_SKIP();
  Sandbox sandbox = runtime_.spawn();
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{64, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  std::vector<int> taken;
  for (int copy = 0; (copy = dup(0)) >= 0;) taken.push_back(copy);
  const SandboxError spawning = thrownBy([&] { runtime_.spawn(); });
  const SandboxError executing = thrownBy([&] { runtime_.exec(""); });
  EXPECT_EQ(sandbox.run("return 1"), 1);
  for (const int copy : taken) close(copy);
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_TRUE(has(spawning.what(), "many open files"));
  EXPECT_TRUE(has(executing.what(), "many open files"));
  EXPECT_EQ(runtime_.spawn().run("return 1"), 1);
}

TEST_F(Runtimes, AForkedChildCannotHarmItsParentsSandboxes) {
  std::optional<Sandbox> sandbox = runtime_.spawn();
  const pid_t child = fork();
  if (child == 0) {
    const bool isRefused = has(thrownBy<std::logic_error>([&] { sandbox->run(""); }).what(), "fork");
    sandbox.reset();
    runtime_ = Runtime::start();
    const bool hasItsOwn = runtime_.spawn().run("return 1") == 1;
    runtime_.close();
    _exit(isRefused && hasItsOwn ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(sandbox->run("return 1"), 1);
}

TEST_F(Runtimes, WhatCannotBeStartedOrReachedIsNamed) {
  const auto complaint = [](auto action) -> std::string { return thrownBy<std::runtime_error>(action).what(); };
  EXPECT_TRUE(has(complaint([] { Runtime::start({.program = "./absent"}); }), "cannot start ./absent: No such file"));
  EXPECT_TRUE(has(complaint([] { Runtime::start({.program = "true"}); }), "cannot use true: it has ended"));
  EXPECT_TRUE(has(complaint([] { Runtime::connect("absent.sock"); }), "absent.sock: no `bulkhead serve`"));
}

/** A `bulkhead serve` on a socket in the current folder. */
class Server {
 public:
  explicit Server(const std::string& options) {
    std::string command = "exec bulkhead serve --socket serve.sock 2>serve.log " + options;
    const std::array<const char*, 4> argv{"sh", "-c", command.c_str(), nullptr};
    posix_spawnp(&pid_, "sh", nullptr, nullptr, const_cast<char**>(argv.data()), environ);
  }
  Server(const Server&) = delete;
  ~Server() {
    kill(pid_, SIGTERM);
    waitpid(pid_, nullptr, 0);
  }

  Runtime connect() {
    for (;; std::this_thread::sleep_for(1ms)) {
      try {
        return Runtime::connect("serve.sock");
      } catch (const std::runtime_error& error) {
        if (!has(error.what(), "is listening")) throw;
      }
    }
  }

 private:
  pid_t pid_ = 0;
};

TEST(Serve, ClientsUseTheSameIdsAndEachSeesItsOwn) {
  Server server("");
  Runtime first = server.connect();
  Runtime second = server.connect();
  Template firsts = first.makeTemplate({.setup = "const owner = 1"});
  Template seconds = second.makeTemplate({.setup = "const owner = 2"});
  Sandbox one = firsts.spawn();
  Sandbox two = seconds.spawn();
  EXPECT_EQ(one.run("return owner"), 1);
  one.close();
  first.close();
  EXPECT_EQ(two.run("return owner"), 2);
  EXPECT_EQ(seconds.spawn().run("return owner"), 2);
}

TEST(Serve, ItsLimitsAndGrantsAreTheMostThatAClientGets) {
  fs::create_directory("granted");
  std::ofstream("granted/a.txt") << "contents";
  Server server("--cpu 200ms --max-output 1K --memory 32M --allow-read=granted");
  Runtime runtime = server.connect();
  const Limits none{.cpuMs = kUnlimited, .memoryMb = kUnlimited, .outputBytes = kUnlimited};
  const auto reasonOf = [&](const char* body) { return thrownBy([&] { runtime.spawn({none}).run(body); }).reason(); };
  EXPECT_EQ(reasonOf("for (;;);"), Reason::kCpu);
  EXPECT_EQ(reasonOf("console.log('x'.repeat(2000))"), Reason::kOutput);
  EXPECT_EQ(reasonOf("new Uint8Array(64e6).fill(1)"), Reason::kMemory);
  EXPECT_EQ(runtime.exec("for (;;);", {.limits = none}).reason, Reason::kCpu);

  const std::string body = "return require('fs').readFileSync('granted/a.txt', 'utf8')";
  EXPECT_EQ(runtime.spawn({.permissions = {.read = {"granted"}}}).run(body), "contents");
  EXPECT_TRUE(has(thrownBy([&] { runtime.spawn().run(body); }).what(), "EACCES"));
  EXPECT_EQ(thrownBy([&] { runtime.spawn({.permissions = {.read = {"."}}}); }).name(), "NotAllowedError");
  EXPECT_EQ(thrownBy([&] { runtime.exec("", {.permissions = {.write = {"granted"}}}); }).name(), "NotAllowedError");
}

TEST(Serve, AClientThatGoesTakesItsSandboxesAlong) {
  Server server("--jobs 1");
  Runtime leaving = server.connect();
  Runtime staying = server.connect();
  Sandbox sandbox = leaving.spawn();
  auto spinning = sandbox.runAsync("for (;;);", {.limits = {.wallMs = kUnlimited}});
  auto waiting = staying.spawnAsync();
  leaving.close();
  EXPECT_EQ(failureOf(std::move(spinning)).reason(), Reason::kTerminated);
  EXPECT_EQ(waiting.get().run("return 1"), 1);
}

}  // namespace
}  // namespace bulkhead::tests

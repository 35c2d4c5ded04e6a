#include <deque>
#include <mutex>

#include "tests/client/support.h"

namespace bulkhead::tests {
namespace {

using HostCalls = WithRuntime;

TEST_F(HostCalls, AreSynchronousUnlessDeclaredAsync) {
  Sandbox sandbox = runtime_.spawn({
      .host = {{"add", [](auto& given) { return given[0].asNumber() + given[1].asNumber(); }}},
      .asyncHost = {{"same", [](auto& given, auto reply) { reply.resolve(given[0]), reply.resolve("ignored"); }}},
  });
  EXPECT_EQ(sandbox.run("return [host.add(1, 2), host.same(1) instanceof Promise, await host.same('a')]"),
            (Value::Array{3, true, "a"}));
}

TEST_F(HostCalls, AnExceptionIsHiddenFromTheScriptAndIsTheCause) {
  Sandbox sandbox = runtime_.spawn({
      .host = {{"lookup", [](auto&) -> Value { throw std::domain_error("the password is 1234"); }},
               {"refuse", [](auto&) -> Value { throw HostError("no such row", "NotFound"); }}},
      .asyncHost = {{"forget", [](auto&, auto) {}}},
  });
  const SandboxError error = thrownBy([&] { sandbox.run("try { host.refuse() } catch {} host.lookup()"); });
  EXPECT_STREQ(error.what(), "host.lookup failed");
  EXPECT_STREQ(thrownBy<std::domain_error>([&] { std::rethrow_exception(error.cause()); }).what(),
               "the password is 1234");
  EXPECT_EQ(sandbox.run("try { host.refuse() } catch (error) { return `${error}` }"), "NotFound: no such row");
  EXPECT_EQ(thrownBy([&] { sandbox.run("try { host.lookup() } catch { throw 1 }"); }).cause(), nullptr);
  EXPECT_STREQ(thrownBy([&] { sandbox.run("await host.forget()"); }).what(), "host.forget failed");
}

TEST_F(HostCalls, ErrorsKeepTheirFieldsBothWays) {
  Sandbox sandbox =
      runtime_.spawn({.host = {{"send", [](auto&) -> Value { throw HostError("no", "Busy", {{"code", 5}}); }}}});
  EXPECT_EQ(sandbox.run("try { host.send() } catch (error) { return error.code }"), 5);
  const SandboxError error = thrownBy(
      [&] { sandbox.run("throw Object.assign(new Error('a', { cause: new Error('b') }), { status: 409, f() {} })"); });
  EXPECT_EQ(error.thrown()["status"], 409);
  EXPECT_EQ(error.thrown()["cause"]["message"], "b");
  EXPECT_EQ(error.exitCode(), std::nullopt);
  EXPECT_EQ(thrownBy([&] { sandbox.run("process.exit(7)"); }).exitCode(), 7);
}

TEST_F(HostCalls, LargeAnswersWaitForRoomAndAllArrive) {
  const Value large = Value::Bytes(10'000'000);
  std::vector<Reply<Value>> replies;
  const auto get = [&](auto&, auto reply) {
    replies.push_back(reply);
    if (replies.size() < 32) return;
    for (const auto& waiting : std::exchange(replies, {})) waiting.resolve(large), waiting.resolve("ignored");
  };
  Sandbox sandbox = runtime_.spawn({.asyncHost = {{"get", get}}});
  EXPECT_EQ(sandbox.run("return Promise.all(Array.from({ length: 32 }, () => host.get().then((it) => it.length)))"),
            Value::Array(32, 10'000'000));
}

TEST_F(HostCalls, ExceptionsThatTheScriptCatchesDoNotPileUp) {
  const auto counted = std::make_shared<int>();
  long most = 0;
  Sandbox sandbox = runtime_.spawn({.host = {{"fail", [&](auto&) -> Value {
                                                most = std::max(most, counted.use_count());
                                                throw std::shared_ptr(counted);
                                              }}}});
  const auto run = [&] { sandbox.run("for (let i = 0; i < 2000; i++) try { host.fail() } catch {} host.fail()"); };
  EXPECT_NE(thrownBy(run).cause(), nullptr);
  EXPECT_LT(most, 300);
  EXPECT_EQ(counted.use_count(), 1);
}

TEST_F(HostCalls, NoMoreThanTheLimitAreInFlight) {
  std::mutex mutex;
  std::deque<std::pair<Value, Reply<Value>>> open;
  Sandbox sandbox = runtime_.spawn({.limits = {.hostCalls = 4}, .asyncHost = {{"same", [&](auto& given, auto reply) {
                                                                                 const std::scoped_lock lock(mutex);
                                                                                 open.emplace_back(given[0], reply);
                                                                               }}}});
  const std::jthread answerer([&] {
    for (size_t left = 100; left > 0; std::this_thread::yield()) {
      const std::scoped_lock lock(mutex);
      EXPECT_LE(open.size(), 4);
      if (open.size() < std::min<size_t>(left, 4)) continue;
      open.back().second.resolve(open.back().first);
      open.pop_back();
      left--;
    }
  });
  EXPECT_EQ(sandbox.run("return (await Promise.all(Array.from({ length: 100 }, (_, i) => host.same(i))))"
                        ".every((n, i) => n === i)"),
            true);
}

TEST_F(HostCalls, LargeOnesCrossBothWaysAtOnce) {
  Sandbox sandbox = runtime_.spawn({.asyncHost = {{"same", [](auto& given, auto reply) { reply.resolve(given[0]); }}}});
  const std::string body = R"(
    const texts = Array.from({ length: 12 }, (_, i) => String(i).repeat(200_000));
    return (await Promise.all(texts.map((text) => host.same(text)))).every((text, i) => text === texts[i]);)";
  EXPECT_EQ(sandbox.run(body), true);
  EXPECT_EQ(sandbox.runAsync(body).get(), true);
}

TEST_F(HostCalls, ALateAnswerIsDroppedAndTheFunctionsAreLetGo) {
  const auto held = std::make_shared<std::promise<Reply<Value>>>();
  auto asked = held->get_future();
  Sandbox sandbox = runtime_.spawn({.asyncHost = {{"wait", [held](auto&, auto reply) { held->set_value(reply); }}}});
  auto result = sandbox.runAsync("await host.wait()");
  const Reply<Value> reply = asked.get();
  sandbox.closeAsync().get();
  EXPECT_EQ(held.use_count(), 1);
  reply.resolve(1);
  EXPECT_EQ(failureOf(std::move(result)).reason(), Reason::kTerminated);
}

TEST_F(HostCalls, MayUseTheLibrary) {
  std::optional<Sandbox> sandbox;
  sandbox = runtime_.spawn({.host = {
                                {"other", [&](auto&) { return runtime_.spawn().run("return 7"); }},
                                {"itself", [&](auto&) { return sandbox->run("return 7"); }},
                                {"usage", [&](auto&) { return sandbox->usage().wallMs; }},
                                {"close", [&](auto&) { return toString(sandbox->close().reason); }},
                            }});
  EXPECT_EQ(sandbox->run("return host.other()"), 7);
  EXPECT_EQ(sandbox->runAsync("return host.other()").get(), 7);
  EXPECT_EQ(sandbox->run("return host.usage() > 0"), true);
  const SandboxError error = thrownBy([&] { sandbox->run("host.itself()"); });
  EXPECT_TRUE(has(thrownBy<std::logic_error>([&] { std::rethrow_exception(error.cause()); }).what(), "synchronously"));
  EXPECT_EQ(thrownBy([&] { sandbox->run("host.close()"); }).reason(), Reason::kTerminated);
}

TEST_F(HostCalls, SupplyModules) {
  Sandbox sandbox = runtime_.spawn({
      .modules = {{"listed", "export { two } from 'made'; export const one = 1"}},
      .loadModule = [](std::string_view name) -> std::optional<std::string> {
        if (name == "broken") throw HostError("the disk is gone");
        return name == "made" ? std::optional("export const two = 2") : std::nullopt;
      },
  });
  EXPECT_EQ(sandbox.run("const { one, two } = await import('listed'); return one + two"), 3);
  EXPECT_TRUE(has(thrownBy([&] { sandbox.load("import 'absent'"); }).what(), "absent"));
  EXPECT_TRUE(has(thrownBy([&] { sandbox.load("import 'broken'"); }).what(), "the disk is gone"));
}

TEST_F(HostCalls, ServeFetchWithEachRedirectApart) {
  std::vector<FetchRequest> requests;
  Sandbox sandbox = runtime_.spawn({.fetch = [&](const FetchRequest& request, const Reply<FetchResponse>& reply) {
    if (request.url.ends_with("/down")) throw std::runtime_error("no route");
    requests.push_back(request);
    if (request.url.ends_with("/old")) return reply.resolve({.status = 307, .headers = {{"location", "/new"}}});
    reply.resolve({.status = 201, .headers = {{"x-answer", "yes"}}, .body = "got " + request.body.value()});
  }});
  EXPECT_EQ(sandbox.run(R"(
    const response = await fetch("https://api.invalid/old", { method: "PUT", headers: { a: "b" }, body: "é" });
    return [response.status, response.url, response.headers.get("x-answer"), await response.text()];)"),
            (Value::Array{201, "https://api.invalid/new", "yes", "got é"}));
  EXPECT_EQ(sandbox.run("return fetch('https://api.invalid/down').catch((error) => error.name)"), "TypeError");
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(requests[1].method, "PUT");
  EXPECT_TRUE(std::ranges::contains(requests[1].headers, Headers::value_type{"a", "b"}));
}

}  // namespace
}  // namespace bulkhead::tests

#include "tests/client/support.h"

namespace bulkhead::tests {
namespace {

class Live : public WithRuntime {};

Value::Stream countTo(int last) {
  return {[n = 0, last] mutable { return n < last ? std::optional<Value>(++n) : std::nullopt; }};
}

TEST_F(Live, a_runaway_cell_costs_no_state) {
  auto sandbox = runtime_.spawn();
  EXPECT_EQ(sandbox.eval("const n: number = given; n + 1", {.globals = {{"given", 1}}}), 2);
  const SandboxError error = failureOf(sandbox.evalAsync("for (;;);", {.limits = {.cpuMs = 20}}));
  EXPECT_EQ(error.reason(), Reason::kCpu);
  EXPECT_FALSE(error.isSandboxClosed());
  EXPECT_EQ(sandbox.eval("n"), 1);
  EXPECT_EQ(runtime_.stats().stops.at(Reason::kCpu), 1);
}

TEST_F(Live, it_ticks_between_calls_and_calls_overlap) {
  std::promise<Value> hook;
  const auto on = [&](const Arguments& given) {
    hook.set_value(given.at(0));
    return Value();
  };
  auto sandbox = runtime_.spawn({.host = {{"events.on", on}}, .live = true});
  sandbox.load("const gate = Promise.withResolvers(); setTimeout(() => host.events.on(gate.resolve), 10)");
  auto waiting = std::async(std::launch::async, [&] { return sandbox.run("return gate.promise"); });
  waitUntil([&] { return runtime_.stats().openCalls == 1; });
  hook.get_future().get().as<Value::Function>().call({"open"});
  EXPECT_EQ(waiting.get(), "open");
}

TEST_F(Live, a_host_function_calls_back_only_into_a_live_sandbox) {
  std::stop_token signal;
  const HostFunctions host{{"use", [&](const Arguments& given) {
                              signal = callSignal();
                              return given.at(0).as<Value::Function>().call({signal.stop_requested()});
                            }}};
  EXPECT_EQ(runtime_.spawn({.host = host, .live = true}).run("return host.use((it) => !it)"), true);
  EXPECT_TRUE(signal.stop_requested());
  const SandboxError error = thrownBy([&] { runtime_.spawn({.host = host}).run("host.use(() => {})"); });
  EXPECT_TRUE(has(thrownBy<std::logic_error>([&] { std::rethrow_exception(error.cause()); }).what(), "live"));
}

TEST_F(Live, functions_streams_and_messages_cross_both_ways) {
  auto sandbox = runtime_.spawn();
  sandbox.load(R"(async function* map(source, f) { for await (const n of source) yield f(n) }
      const echo = (request) => new Response(request.body, { status: 201 }))");
  const Value::Function twice{[](const Arguments& given) { return 2 * given.at(0).asNumber(); }};
  const Value mapped = sandbox.call("map", {countTo(2), twice});
  const auto& stream = mapped.as<Value::Stream>();
  EXPECT_EQ(stream.next(), 2);
  EXPECT_EQ(stream.next(), 4);
  EXPECT_EQ(stream.next(), std::nullopt);

  bool isCancelled = false;
  const Value endless = sandbox.call("map", {Value::Stream{[] { return 1; }, [&] { isCancelled = true; }}, twice});
  EXPECT_EQ(endless.as<Value::Stream>().next(), 2);
  endless.as<Value::Stream>().cancel();
  EXPECT_TRUE(isCancelled);

  const Value response =
      sandbox.call("echo", {Value::Request{.method = "PUT", .url = "http://a.test/", .body = "tea"}});
  EXPECT_EQ(response.as<Value::Response>().status, 201);
  EXPECT_EQ(readBody(response.as<Value::Response>().body), "tea");
}

TEST_F(Live, files_and_a_fetch_that_streams) {
  const auto fetch = [](const FetchRequest&, const Reply<FetchResponse>& reply) {
    reply.resolve(
        {.nextChunk = [left = 2] mutable { return left-- > 0 ? std::optional<std::string>("b") : std::nullopt; }});
  };
  const std::string code = R"(import fs from "node:fs";
      fs.writeFileSync("out", fs.readFileSync("in") + await (await fetch("http://a.test/")).text()))";
  auto sandbox = runtime_.spawn({.fetch = fetch, .files = Files()});
  sandbox.writeFile("in", "a");
  sandbox.eval(code);
  sandbox.removeFile("in");
  EXPECT_EQ(sandbox.listFiles(), std::vector<std::string>{"out"});
  EXPECT_EQ(sandbox.readFile("out"), "abb");
  EXPECT_EQ(thrownBy([&] { sandbox.readFile("in"); }).fileError(), ENOENT);
  EXPECT_EQ(runtime_.exec(code, {.files = Files{{"in", "a"}}, .fetch = fetch}).files,
            (Files{{"in", "a"}, {"out", "abb"}}));
}

TEST_F(Live, draining_lets_a_call_finish) {
  auto sandbox = runtime_.spawn();
  auto result = sandbox.runAsync("await new Promise((resolve) => setTimeout(resolve, 20)); return 1");
  runtime_.close(60s);
  EXPECT_EQ(result.get(), 1);
}

}  // namespace
}  // namespace bulkhead::tests

// Times what a C++ host does, and prints a Markdown table of medians. Names on the command line choose rows.
#include <bulkhead/bulkhead.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <print>
#include <span>

namespace {

using namespace bulkhead;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kRuns = 5;
constexpr auto kRunLength = 200ms;
constexpr int kHostCallsInARow = 1000;
constexpr size_t kCrowd = 1000;

struct Row {
  std::string_view name;
  std::function<void()> step;
  /** How many of the thing one step does. */
  int count = 1;
};

void expect(bool isRight) {
  if (!isRight) throw std::runtime_error("a wrong result");
}

double microseconds(const Row& row) {
  std::vector<double> samples;
  for (int run = 0; run < kRuns; run++) {
    const auto begin = Clock::now();
    int count = 0;
    for (; Clock::now() - begin < kRunLength; count += row.count) row.step();
    samples.push_back(std::chrono::duration<double, std::micro>(Clock::now() - begin).count() / count);
  }
  std::ranges::sort(samples);
  return samples[kRuns / 2];
}

void crowd(Runtime& runtime) {
  std::vector<std::future<Sandbox>> spawning(kCrowd);
  std::ranges::generate(spawning, [&] { return runtime.spawnAsync(); });
  std::vector<Sandbox> sandboxes;
  std::vector<std::future<Value>> answers;
  answers.reserve(kCrowd);
  for (auto& spawned : spawning) answers.push_back(sandboxes.emplace_back(spawned.get()).runAsync("return 6 * 7"));
  for (auto& answer : answers) expect(answer.get() == 42);
}

void measure(std::span<char*> chosen) {
  Runtime runtime = Runtime::start();
  Sandbox sandbox = runtime.spawn({.host = {{"next", [](const Arguments& given) { return given[0].asNumber() + 1; }}}});
  sandbox.load(R"(
    const total = (row) => ({ id: row.id, sum: row.price * row.count });
    const count = (times) => { let n = 0; while (n < times) n = host.next(n); return n; };
    const echo = (value) => value;)");
  const Value row = Value::Object{{"id", 1}, {"price", 3}, {"count", 4}};
  const Value large = Value::Bytes(10 << 20, 7);

  const std::vector<Row> rows{
      {"call", [&] { expect(sandbox.call("total", {row})["sum"] == 12); }},
      {"async call", [&] { expect(sandbox.callAsync("total", {row}).get()["sum"] == 12); }},
      {"host call", [&] { expect(sandbox.call("count", {kHostCallsInARow}) == kHostCallsInARow); }, kHostCallsInARow},
      {"10 MB there and back", [&] { expect(sandbox.call("echo", {large}).as<Value::Bytes>().size() == 10 << 20); }},
      {"spawn, run and close",
       [&] { expect(runtime.spawn().run("return input.price * input.count", {.globals = {{"input", row}}}) == 12); }},
      {"exec", [&] { expect(runtime.exec("console.log(6 * 7)").out == "42\n"); }},
      {"1,000 sandboxes at once", [&] { crowd(runtime); }},
  };
  std::puts("| C++ | Time |\n| --- | ---: |");
  for (const Row& each : rows) {
    if (!chosen.empty() && std::ranges::find(chosen, each.name) == chosen.end()) continue;
    const double time = microseconds(each);
    const bool isShort = time < 1000;
    std::println("| {} | {:.1f} {} |", each.name, isShort ? time : time / 1000, isShort ? "µs" : "ms");
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) try { measure(std::span(argv, argc).subspan(1)); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

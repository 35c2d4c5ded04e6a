#include <bulkhead/bulkhead.h>

#include <iostream>

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test, as it should.
int main() {
  auto runtime = bulkhead::Runtime::start();
  const auto twice = [](const bulkhead::Arguments& arguments) { return 2 * arguments.at(0).asNumber(); };
  auto sandbox = runtime.spawn({.limits = {.cpuMs = 200}, .host = {{"twice", twice}}});
  std::cout << sandbox.runAsync("return host.twice(21)").get().asNumber();
  try {
    sandbox.run("for (;;);");
  } catch (const bulkhead::SandboxError& error) {
    std::cout << ' ' << toString(error.reason()) << '\n';
  }
}

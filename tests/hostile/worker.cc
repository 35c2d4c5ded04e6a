// A stand-in for bulkhead-worker. It is sealed like the real one, and differs only by `raw`.
#include "tests/hostile/raw.h"
#include "worker/interrupts.h"
#include "worker/life.h"

// NOLINTNEXTLINE(bugprone-exception-escape): as in the real one.
int main() {
  using namespace bulkhead;
  dieWithSupervisor();
  Engine engine;
  interrupts::install(engine.isolate());
  defineRaw(engine);
  live(engine, serveForks(becomeZygote()));
}

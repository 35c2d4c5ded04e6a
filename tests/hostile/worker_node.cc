// The same for bulkhead-worker-node.
#include "tests/hostile/raw.h"
#include "worker/life.h"
#include "worker/node/environment.h"

// NOLINTNEXTLINE(bugprone-exception-escape): as in the real one.
int main() {
  using namespace bulkhead;
  dieWithSupervisor();
  Engine engine(startNode);
  defineRaw(engine);
  liveAsNodesZygote(engine);
}

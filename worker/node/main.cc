// bulkhead-worker-node: the zygote of Node.js, and every context of that kind.
#include "worker/life.h"
#include "worker/node/environment.h"

// An exception here is a broken invariant, and aborts the process that broke it.
// NOLINTNEXTLINE(bugprone-exception-escape)
int main() {
  using namespace bulkhead;
  dieWithSupervisor();
  Engine engine(startNode);
  liveAsNodesZygote(engine);
}

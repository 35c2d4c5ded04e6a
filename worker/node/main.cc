// bulkhead-worker-node: the zygote of Node.js, and every context of that kind.
#include "js-api/real_node.h"
#include "worker/interrupts.h"
#include "worker/life.h"
#include "worker/node/environment.h"
#include "worker/rehearsal.h"

// An exception here is a broken invariant, and aborts the process that broke it.
// NOLINTNEXTLINE(bugprone-exception-escape)
int main() {
  using namespace bulkhead;
  dieWithSupervisor();
  Engine engine(startNode);
  interrupts::install(engine.isolate());

  auto socket = becomeZygote();
  // libuv has mapped an io_uring, and has a pipe for signal handles. No fork may inherit either, and under the seal
  // libuv does without the first.
  checked(uv_loop_fork(&engine.realm().node->loop()), "uv_loop_fork");
  uv_library_shutdown();
  live(engine, serveForks(kj::mv(socket), {.step = [&] { return warmUpNode(engine.realm()); }}));
}

#include "supervisor/front/cli/serve.h"

#include "ipc/base/unix_socket.h"
#include "supervisor/front/hosting/hosting.h"
#include "supervisor/front/hosting/server_socket.h"
#include "supervisor/front/monitor/monitor.h"
#include "supervisor/process/exit_watch.h"

namespace bulkhead {
namespace {

Terms termsOf(const ServeCommand& command) {
  const RunCommand& caps = command.caps;
  Terms terms{.limits = caps.limits,
              .jobs = std::min(caps.jobs.value_or(kDefaultSandboxes), SIZE_MAX / 2),
              .maxQueue = command.maxQueue};
  if (!command.isPrivate) {
    terms.grants = caps.grants;
    terms.grants->imports.folders = caps.imports.value_or(std::vector<std::filesystem::path>());
  }
  return terms;
}

/** The socket alone would not tell, if the host has forked and its children hold it too. */
kj::Promise<void> whenHostExits(SupervisorLoop& events) {
  const auto host = ipc::peerOf(ipc::kHostSocket);
  if (!host) throw std::runtime_error("`bulkhead host` is for the client libraries to start; see `bulkhead serve`");
  if (auto exited = whenExited(events, *host)) return kj::mv(*exited);
  return errno == ESRCH ? kj::Promise<void>(kj::READY_NOW) : kj::NEVER_DONE;
}

}  // namespace

int serve(const ServeCommand& command) {
  preferLowLatency();
  // Under `ulimit -f`, a script's write must fail, and not end the supervisor.
  std::signal(SIGXFSZ, SIG_IGN);
  SupervisorLoop events;
  Supervisor supervisor(events, workerProgram());
  const Monitor monitor(supervisor);
  Hosting hosting(supervisor, termsOf(command));
  auto [over, end] = kj::newPromiseAndFulfiller<void>();
  supervisor.signals().onInterrupt = [&end](int /*signal*/) { end->fulfill(); };

  if (command.isPrivate) {
    over = over.exclusiveJoin(whenHostExits(events));
    hosting.onClientGone = [&end] { end->fulfill(); };
    hosting.add(kj::AutoCloseFd(ipc::kHostSocket));
    over.wait(events.waitScope());
  } else {
    const auto path = command.socket.empty() ? ipc::defaultServerSocket() : std::filesystem::path(command.socket);
    const ServerSocket socket(events, path, [&hosting](kj::AutoCloseFd client) { hosting.add(kj::mv(client)); });
    complain("serving on " + path.native());
    over.wait(events.waitScope());
  }
  supervisor.killSpares();
  hosting.close().wait(events.waitScope());
  supervisor.signals().onInterrupt = nullptr;
  return 0;
}

}  // namespace bulkhead

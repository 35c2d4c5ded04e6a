#include "worker/zygote.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "ipc/base/descriptors.h"
#include "ipc/base/system.h"
#include "worker/seal/seal.h"

namespace bulkhead {

kj::AutoCloseFd becomeZygote() {
  // The filter allows no dup2, so stderr is replaced beforehand, and a copy kept for bad news.
  const kj::AutoCloseFd stderrCopy(dup(STDERR_FILENO));
  dup2(STDIN_FILENO, STDERR_FILENO);
  try {
    seal::sealZygote();
  } catch (const std::runtime_error& error) {
    const std::string line =
        fmt::format("bulkhead: scripts cannot be sealed here ({}); `bulkhead doctor` tells more\n", error.what());
    std::ignore = write(stderrCopy, line.data(), line.size());
    _exit(ipc::kCannotSeal);
  }
  return kj::AutoCloseFd(ipc::kZygoteSocket);
}

void dieWithSupervisor() {
  // If it has died already, our socket says so before any script can run.
  checked(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0), "PR_SET_PDEATHSIG");
}

Birth serveForks(kj::AutoCloseFd socket, WarmUp warmUp) {
  std::vector<kj::AutoCloseFd> descriptors;
  ipc::ForkRequest request{};
  for (size_t requests = 0;;) {
    descriptors.clear();
    if (requests >= 2 && warmUp.step && !warmUp.step()) warmUp.step = nullptr;
    const int flags = requests >= 2 && warmUp.step ? MSG_DONTWAIT : 0;
    const ssize_t received = ipc::receiveWithDescriptors(socket, mutableBytesOf(request), descriptors, flags);
    if (received < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (received <= 0) _exit(0);
    if (request.expectsReaders && warmUp.forReaders) std::exchange(warmUp.forReaders, nullptr)();
    if (++requests == 2 && warmUp.atOnce) warmUp.atOnce();
    while (request.kind == ipc::ForkKind::kTemplate && warmUp.step) {
      if (!warmUp.step()) warmUp.step = nullptr;
    }

    ipc::ForkReply reply{.pid = -1, .error = EMFILE};
    if (descriptors.size() == 2) {
      // As the supervisor's child, a context outlives this process, and is reaped with its usage.
      reply.pid = static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, nullptr, nullptr, nullptr, 0));
      reply.error = errno;
    }
    if (reply.pid == 0) break;
    ipc::sendWithDescriptors(socket, bytesOf(reply), {}, 0);
  }
  socket = nullptr;
  dieWithSupervisor();
  return {.socket = kj::mv(descriptors[0]), .vitals = kj::mv(descriptors[1]), .kind = request.kind};
}

}  // namespace bulkhead

#include "clients/cpp/core/peer.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "ipc/base/system.h"
#include "ipc/base/unix_socket.h"
#include "ipc/embedding/protocol.h"

namespace bulkhead::core {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/** The library or program that this code was linked into. */
fs::path ownFile() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&ownFile), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code ignored;
  return fs::canonical(object != nullptr && *object->l_name != '\0' ? object->l_name : "/proc/self/exe", ignored);
}

/** A bare name is looked for on PATH. */
std::string findProgram() {
  if (const char* given = secure_getenv("BULKHEAD_PROGRAM"); given != nullptr && *given != '\0') return given;
  const fs::path folder = ownFile().parent_path();
  for (const fs::path& candidate : {folder.parent_path() / "bin/bulkhead", folder / "bulkhead"}) {
    std::error_code ignored;
    if (candidate.is_absolute() && fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return "bulkhead";
}

/** Nothing of the host's state may reach the supervisor: not its terminal's signals, its mask or its descriptors. */
int spawnApart(pid_t& pid, std::vector<std::string> arguments, int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, ipc::kHostSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  if (const int flags = fcntl(STDERR_FILENO, F_GETFD); flags < 0 || socket == STDERR_FILENO) {
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  } else {
    // Which clears close-on-exec. Node.js sets that.
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDERR_FILENO);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, ipc::kHostSocket + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const int error = posix_spawnp(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

Peer startPeer(const StartOptions& options) {
  if (options.maxSandboxes == 0U) throw std::invalid_argument("maxSandboxes must be at least 1");
  const std::string program = options.program.empty() ? findProgram() : options.program;
  std::vector<std::string> arguments{program, "host"};
  if (options.maxSandboxes) arguments.push_back("--jobs=" + std::to_string(*options.maxSandboxes));
  if (options.maxQueue) arguments.push_back("--max-queue=" + std::to_string(*options.maxQueue));

  auto [ours, theirs] = ipc::socketPair(SOCK_SEQPACKET);
  Peer peer{.socket = kj::mv(ours), .pid = 0, .isChild = true, .description = program};
  if (const int error = spawnApart(peer.pid, std::move(arguments), theirs); error != 0) {
    throw std::runtime_error("cannot start " + program + ": " + std::strerror(error) +
                             " (the option `program`, or $BULKHEAD_PROGRAM, says where the bulkhead program is)");
  }
  return peer;
}

Peer connectToPeer(const std::string& path) {
  const std::string name = path.empty() ? ipc::defaultServerSocket().string() : path;
  const auto failure = [&](const std::string& why) {
    return std::runtime_error("cannot connect to " + name + ": " + why);
  };
  if (name.contains('\0')) throw failure("the path holds a NUL character");
  kj::AutoCloseFd fd = ipc::openUnixSocket(SOCK_SEQPACKET);
  // It bounds the wait for a server whose backlog is full.
  const timeval sendTimeout{.tv_sec = 10, .tv_usec = 0};
  checked(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &sendTimeout, sizeof sendTimeout), "setsockopt");
  if (TEMP_FAILURE_RETRY(ipc::connectTo(fd, name)) != 0) {
    const bool isAbsent = errno == ENOENT || errno == ECONNREFUSED;
    throw failure(isAbsent ? "no `bulkhead serve` is listening there" : std::strerror(errno));
  }
  const std::optional<pid_t> server = ipc::peerOf(fd);
  if (!server) throw failure("the server there is another user's");
  return {.socket = kj::mv(fd), .pid = *server, .isChild = false, .description = "the server at " + name};
}

void reap(pid_t child) {
  // An error means that the host reaps children itself, and so the id may be another's by now.
  const auto end = Clock::now() + 5s;
  for (Duration pause = 50us; waitpid(child, nullptr, WNOHANG) == 0; pause = std::min<Duration>(2 * pause, 10ms)) {
    if (Clock::now() > end) kill(child, SIGKILL);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace bulkhead::core

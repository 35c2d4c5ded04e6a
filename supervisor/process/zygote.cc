#include "supervisor/process/zygote.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "ipc/base/descriptors.h"
#include "ipc/base/unix_socket.h"
#include "ipc/context/stack.h"

namespace bulkhead {
namespace {

constexpr std::chrono::milliseconds kNudgeAfter{50};

/** All that a script may learn of the user's environment: what `Date` and `Intl` go by. */
std::vector<std::string> zygoteEnvironment() {
  std::vector<std::string> variables;
  for (const char* name : {"TZ", "LANG", "LC_ALL", "LC_MESSAGES"}) {
    if (const char* value = std::getenv(name)) variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

}  // namespace

Zygote::Started Zygote::start(const std::filesystem::path& program) {
  auto [ours, theirs] = ipc::socketPair(SOCK_SEQPACKET);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  KJ_DEFER(posix_spawn_file_actions_destroy(&files));
  posix_spawn_file_actions_adddup2(&files, theirs, ipc::kZygoteSocket);
  posix_spawn_file_actions_addclosefrom_np(&files, ipc::kZygoteSocket + 1);
  // It keeps stderr until it is sealed, to say why if it cannot be.
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addchdir_np(&files, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  KJ_DEFER(posix_spawnattr_destroy(&attributes));
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  // In a session of its own it has no terminal, and Ctrl-C reaches the supervisor alone.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::string name = program.filename();
  std::array<char*, 2> arguments{name.data(), nullptr};
  auto variables = zygoteEnvironment();
  std::vector<char*> environment(variables.size() + 1);
  std::ranges::transform(variables, environment.begin(), [](std::string& text) { return text.data(); });

  // The kernel lays a process out for the limit that it starts with. Any of its forks may need the highest.
  rlimit ownStack{};
  getrlimit(RLIMIT_STACK, &ownStack);
  const rlimit largestStack = ipc::stackLimitFor(ipc::kLargestStack);
  setrlimit(RLIMIT_STACK, &largestStack);
  KJ_DEFER(setrlimit(RLIMIT_STACK, &ownStack));

  pid_t pid = 0;
  const int error = posix_spawn(&pid, program.c_str(), &files, &attributes, arguments.data(), environment.data());
  if (error != 0) throw std::system_error(error, std::generic_category(), program);
  return {.pid = pid, .socket = kj::mv(ours)};
}

std::filesystem::path workerProgram() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("bulkhead-worker");
}

std::filesystem::path programFor(ipc::Kind kind, std::filesystem::path workerProgram) {
  if (kind == ipc::Kind::kNode) workerProgram += "-node";
  return workerProgram;
}

Zygote::Zygote(kj::UnixEventPort& events, Started started, Listener listener)
    : listener_(std::move(listener)),
      pid_(started.pid),
      socket_(kj::mv(started.socket)),
      nudge_(events.getTimer(), [this] { nudge(); }),
      observer_(events, socket_, kj::UnixEventPort::FdObserver::OBSERVE_READ),
      task_(mustSucceed(listen())) {}

Zygote::~Zygote() {
  if (isDead()) return;
  if (!pending_.empty()) kill(pid_, SIGCONT);
  // A fork in progress becomes our child, so let it finish and be named, or nobody would reap it.
  constexpr timeval kLongestFork{.tv_sec = 0, .tv_usec = 500'000};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &kLongestFork, sizeof kLongestFork);
  while (hasAnswered_ && !pending_.empty() && readReplies(0, [](Forked, ipc::ForkKind) {})) {
  }
  reap();
}

void Zygote::requestFork(ipc::ForkRequest request) {
  auto [ours, theirs] = ipc::socketPair(SOCK_STREAM);
  const kj::AutoCloseFd memory = ipc::createMemory("bulkhead-vitals", sizeof(ipc::Vitals));
  auto vitals = ipc::Mapping::shared(memory, sizeof(ipc::Vitals));
  const std::array<int, 2> descriptors{theirs, memory};
  const ssize_t sent = ipc::sendWithDescriptors(socket_, bytesOf(request), descriptors, MSG_DONTWAIT);
  // A dead zygote is dealt with where its end is read.
  if (sent < 0 && errno != EPIPE && errno != ECONNRESET) checked(sent, "sendmsg");
  pending_.push_back({.socket = kj::mv(ours), .vitals = std::move(vitals), .kind = request.kind});
  nudge_.setIn(kNudgeAfter);
}

void Zygote::nudge() {
  if (isDead() || pending_.empty()) return;
  kill(pid_, SIGCONT);
  nudge_.setIn(kNudgeAfter);
}

kj::Promise<void> Zygote::listen() {
  return observer_.whenBecomesReadable().then([this]() -> kj::Promise<void> {
    if (readReplies(MSG_DONTWAIT, listener_.forked)) return listen();
    pending_.clear();
    listener_.died(reap());
    return kj::READY_NOW;
  });
}

bool Zygote::readReplies(int flags, const decltype(Listener::forked)& forked) {
  do {
    ipc::ForkReply reply{};
    const ssize_t received = recv(socket_, &reply, sizeof reply, flags);
    if (received < 0 && errno == EAGAIN) return flags == MSG_DONTWAIT;
    if (received != sizeof reply || pending_.empty()) return false;
    hasAnswered_ = true;
    Pending pending = std::move(pending_.front());
    pending_.pop_front();
    if (reply.pid > 0) {
      forked(std::make_unique<Process>(reply.pid, kj::mv(pending.socket), std::move(pending.vitals)), pending.kind);
    } else {
      forked(std::unexpected(std::system_error(reply.error, std::generic_category(), "fork").what()), pending.kind);
    }
  } while (flags == MSG_DONTWAIT);
  return true;
}

int Zygote::reap() {
  int status = 0;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

}  // namespace bulkhead

#include "worker/seal/doctor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "ipc/base/system.h"
#include "ipc/fork/protocol.h"
#include "worker/seal/layers.h"

namespace bulkhead::seal {
namespace {

struct Trial {
  const char* name;
  bool required;
  /** Applies the layer, tries what it should stop, and says what it saw. Throws if the layer is absent or fails. */
  std::string (*run)();
  /** Something that must kill the process afterwards. */
  void (*fatal)() = nullptr;
};

void expect(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

bool canOpenFiles() { return open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0; }

std::string trySeccomp() {
  dropPrivileges();
  filterSystemCalls();
  filterLastSystemCalls();
  expect(!canOpenFiles(), "a file could still be opened");
  return "opening a file fails, and making a socket kills the process";
}

std::string tryPrivileges() {
  dropPrivileges();
  expect(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1, "privileges could still be gained");
  expect(chroot("/") < 0, "a capability is left");
  return "no capabilities are left, none can be gained, and there are no core dumps";
}

std::string tryLandlock() {
  dropPrivileges();
  const int version = denyAllWithLandlock();
  expect(!canOpenFiles(), "a file could still be opened");
  // Signal zero is only a question.
  const bool stopsSignals = kill(getppid(), 0) < 0;
  return fmt::format("version {} denies all files{}", version, stopsSignals ? ", and signals to other processes" : "");
}

std::string tryNamespaces() {
  const auto before = std::filesystem::read_symlink("/proc/self/ns/net");
  const int proc = checked(open("/proc/self/ns", O_PATH | O_CLOEXEC), "/proc");
  enterNamespaces();
  std::array<char, 64> after{};
  checked(readlinkat(proc, "net", after.data(), after.size() - 1), "readlinkat");
  expect(before != after.data(), "the machine's network is still there");
  expect(!canOpenFiles(), "the machine's files are still there");
  return "the machine's network and files are out of sight";
}

constexpr auto kTrials = std::to_array<Trial>({
    {.name = "seccomp", .required = true, .run = trySeccomp, .fatal = [] { socket(AF_UNIX, SOCK_STREAM, 0); }},
    {.name = "privileges", .required = true, .run = tryPrivileges},
    {.name = "Landlock", .required = false, .run = tryLandlock},
    {.name = "namespaces", .required = false, .run = tryNamespaces},
});

[[noreturn]] void runInChild(const Trial& trial, int pipe) {
  const auto say = [pipe](std::string_view text) { std::ignore = write(pipe, text.data(), text.size()); };
  try {
    say(trial.run());
    if (trial.fatal != nullptr) trial.fatal();
    _exit(0);
  } catch (const std::exception& error) {
    say(error.what());
    _exit(1);
  }
}

bool works(const Trial& trial) {
  std::array<int, 2> pipe{};
  checked(pipe2(pipe.data(), O_CLOEXEC), "pipe");
  const pid_t child = checked(fork(), "fork");
  if (child == 0) runInChild(trial, pipe[1]);
  close(pipe[1]);
  int status = 0;
  waitpid(child, &status, 0);
  std::array<char, 256> finding{};
  std::ignore = read(pipe[0], finding.data(), finding.size() - 1);
  close(pipe[0]);

  const bool passed = trial.fatal != nullptr ? WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS : status == 0;
  const bool survived = !passed && status == 0;
  fmt::println("{:<12}{:<13}{}", trial.name, passed ? "works" : "unavailable",
               survived ? "a forbidden system call went through" : finding.data());
  return passed;
}

}  // namespace

int doctor() {
  bool sealed = true;
  bool complete = true;
  for (const Trial& trial : kTrials) {
    if (!works(trial)) (trial.required ? sealed : complete) = false;
  }
  if (!sealed) {
    fmt::println("\nScripts cannot be sealed here, so Bulkhead will not run them.");
    return ipc::kCannotSeal;
  }
  fmt::println("\n{}", complete ? "Scripts are sealed by every layer."
                                : "Scripts are sealed. seccomp alone keeps them in, and the missing layers are depth.");
  return 0;
}

}  // namespace bulkhead::seal

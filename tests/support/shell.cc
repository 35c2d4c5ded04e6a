#include "tests/support/shell.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include "ipc/base/system.h"

namespace bulkhead::testing {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

fs::path testsFolder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

/** All that this process has started, directly or not. As a subreaper it loses none of them. */
std::vector<pid_t> descendants() {
  std::vector<pid_t> found{getpid()};
  for (size_t i = 0; i < found.size(); i++) {
    std::istringstream children(readFile(fmt::format("/proc/{0}/task/{0}/children", found[i])));
    for (pid_t child = 0; children >> child;) found.push_back(child);
  }
  found.erase(found.begin());
  return found;
}

long memoryMbOf(const std::vector<pid_t>& processes) {
  long kilobytes = 0;
  for (const pid_t pid : processes) {
    const std::string text = readFile(fmt::format("/proc/{}/smaps_rollup", pid));
    if (const size_t at = text.find("\nPss:"); at != std::string::npos) kilobytes += std::stol(text.substr(at + 5));
  }
  return kilobytes / 1024;
}

[[noreturn]] void becomeShell(const Shell& shell, const fs::path& scratch) {
  fs::current_path(scratch / "work");
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open("../out", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDOUT_FILENO);
  dup2(open("../err", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
  const std::string path = fmt::format("{}:{}:{}/tests/tools:{}", programFolder().native(), testsFolder().native(),
                                       sourceFolder().native(), getenv("PATH"));
  setenv("PATH", path.c_str(), 1);
  setenv("ROOT", sourceFolder().c_str(), 1);
  setenv("HOME", scratch.c_str(), 1);
  setenv("BULKHEAD_WATCH_FOLDER", (scratch / "watch").c_str(), 1);
  setenv("LC_ALL", "C.UTF-8", 1);
  // A shell that runs the tests in the background has them ignore it.
  std::signal(SIGINT, SIG_DFL);
  unsetenv("NO_COLOR");
  unsetenv("ONLY");
  execlp("bash", "bash", "-c", shell.command.c_str(), nullptr);
  _exit(127);
}

/** Reaps what has ended. Returns the shell's exit status if it is among them. */
std::optional<int> reap(pid_t shell) {
  std::optional<int> result;
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == shell) result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return result;
}

/** Returns the fault, if any. */
std::string watch(const Shell& shell, pid_t pid, int& status) {
  const auto start = Clock::now();
  auto nextLook = start + 30ms;
  std::optional<int> ended;
  while (!(ended = reap(pid))) {
    std::this_thread::sleep_for(2ms);
    const auto now = Clock::now();
    if (now < nextLook) continue;
    const auto processes = descendants();
    if (now > start + shell.timeLimit) return fmt::format("still running after {} s", shell.timeLimit.count());
    if (processes.size() > shell.processes) return fmt::format("started more than {} processes", shell.processes);
    if (memoryMbOf(processes) > shell.memoryMb) return fmt::format("used more than {} MB", shell.memoryMb);
    nextLook = Clock::now() + std::max<Duration>(30ms, 4 * (Clock::now() - now));
  }
  status = *ended;
  for (const auto end = Clock::now() + 5s; !descendants().empty(); reap(pid)) {
    if (Clock::now() > end) return "left a process behind";
    std::this_thread::sleep_for(2ms);
  }
  return "";
}

}  // namespace

fs::path sourceFolder() { return fs::canonical(testsFolder() / SOURCE_FROM_TESTS); }

fs::path programFolder() {
  return testsFolder().parent_path() / (getenv("SANITIZED_WORKER") != nullptr ? "bin-sanitized-worker" : "bin");
}

std::string readFile(const fs::path& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

ShellResult run(const Shell& shell) {
  std::string name = fs::temp_directory_path() / "bulkhead-test-XXXXXX";
  checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "mkdtemp");
  const fs::path scratch = name;
  fs::create_directory(scratch / "work");
  for (const auto& [path, text] : shell.files) {
    fs::create_directories((scratch / "work" / path).parent_path());
    std::ofstream(scratch / "work" / path) << text;
  }

  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  const pid_t pid = checked(fork(), "fork");
  if (pid == 0) becomeShell(shell, scratch);
  ShellResult result;
  result.fault = watch(shell, pid, result.status);
  for (auto left = descendants(); !left.empty(); left = descendants()) {
    for (const pid_t process : left) kill(process, SIGKILL);
    reap(pid);
  }
  result.out = readFile(scratch / "out");
  result.err = readFile(scratch / "err");
  fs::remove_all(scratch);
  return result;
}

}  // namespace bulkhead::testing

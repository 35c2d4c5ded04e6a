#include "supervisor/front/cli/doctor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "supervisor/front/cli/options.h"
#include "supervisor/process/zygote.h"

namespace bulkhead {
namespace {

/** Reaches the parts of the machine's C library and kernel that a script leans on. It is its own worker. */
constexpr std::string_view kScript = R"(
const expect = (holds, otherwise) => { if (!holds) throw new Error(otherwise); };
const key = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
const draws = [Math.random(), crypto.randomUUID(), (await crypto.subtle.exportKey("jwk", key.privateKey)).d];
expect((1234.5).toLocaleString("de") === "1.234,5", "Intl has no locales");
expect(new Date(0).toLocaleTimeString("en-GB", { timeZone: "Asia/Tokyo" }) === "09:00:00", "Intl has no time zones");
expect(Date.parse(new Date(0).toString()) === 0, "the local time zone is broken");
for (let i = 0; i < 16; i++) [new Uint8Array(1 << 20).fill(i), new Array(1 << 16).fill(i)];
if (globalThis.postMessage) {
  postMessage(draws);
} else {
  const worker = new Worker(import.meta.url, { type: "module" });
  const theirs = await new Promise((resolve) => { worker.onmessage = ({ data }) => resolve(data); });
  expect(new Set([...draws, ...theirs]).size === 6, "two contexts drew the same random numbers");
  expect((await worker.closed).reason === "completed", "the worker did not complete");
}
)";

struct Finished {
  bool succeeded;
  /** Its stdout and stderr. */
  std::string output;
};

Finished runToEnd(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  const kj::AutoCloseFd reader(ends[0]);
  kj::AutoCloseFd writer(ends[1]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  KJ_DEFER(posix_spawn_file_actions_destroy(&files));
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&files, writer, fd);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& text) { return text.data(); });

  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments[0], &files, nullptr, arguments.data(), environ);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
  writer = nullptr;
  const kj::String output = kj::FdInputStream(reader.get()).readAllText();
  int status = 0;
  checked(waitpid(pid, &status, 0), "waitpid");
  return {.succeeded = status == 0, .output = output.cStr()};
}

std::filesystem::path makeFolder() {
  // A container with a read-only root still has the last of these.
  for (const char* parent : std::to_array<const char*>({std::getenv("TMPDIR"), "/tmp", "/dev/shm"})) {
    if (parent == nullptr) continue;
    std::string path = fmt::format("{}/bulkhead-doctor-XXXXXX", parent);
    if (mkdtemp(path.data()) != nullptr) return path;
  }
  throw std::runtime_error("no folder can take the trial script; set TMPDIR to one that can be written to");
}

Finished tryScript() {
  const auto folder = makeFolder();
  std::error_code ignored;
  KJ_DEFER(std::filesystem::remove_all(folder, ignored));
  const auto script = folder / "trial.mjs";
  if (!(std::ofstream(script) << kScript << std::flush)) {
    throw std::system_error(errno, std::generic_category(), script);
  }
  const std::string program = workerProgram().replace_filename("bulkhead");
  Finished web = runToEnd({program, "run", "--timeout", "30s", script});
  if (!web.succeeded) return web;
  // That kind has a program and libraries of its own.
  return runToEnd({program, "run", "--timeout", "30s", "--node", "-e", "crypto.randomUUID()"});
}

}  // namespace

int doctor() {
  // If it were left ignored, no child would have a status.
  std::signal(SIGCHLD, SIG_DFL);
  // The layers are the worker program's, so that is what tries them.
  const Finished layers = runToEnd({workerProgram(), "doctor"});
  fmt::print("{}", layers.output);
  std::fflush(stdout);
  if (!layers.succeeded) return kNothingRan;

  const Finished script = tryScript();
  if (!script.succeeded) {
    fmt::print("But a trial script failed, so Bulkhead does not work here:\n{}", script.output);
    return kNothingRan;
  }
  fmt::println("A trial script ran, with random numbers, Intl and a worker.");
  return 0;
}

}  // namespace bulkhead

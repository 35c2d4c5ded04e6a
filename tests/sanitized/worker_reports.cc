// Lets the sanitizers report from inside the seal, which stays exactly as it is in a release.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "ipc/base/system.h"

namespace {

/**
 * A sealed process can open no file. Each fork would close any descriptor that the sanitizers were given but stdout
 * and stderr, and stdout is unused.
 */
[[gnu::constructor]] void sendStdoutToReports() {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../reports/worker";
  const int file = bulkhead::checked(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666), path.c_str());
  dup2(file, STDOUT_FILENO);
  close(file);
}

}  // namespace

// A worker gets none of the environment. It cannot start a symbolizer, so tools/sanitize names the frames.
extern "C" const char* __asan_default_options() {
  // V8 compares the addresses of locals with the stack's. Memory limits count the quarantine.
  return "log_path=stdout:symbolize=0:use_sigaltstack=0:detect_leaks=0:detect_stack_use_after_return=0:"
         "allocator_may_return_null=1:quarantine_size_mb=16";
}

/** With no stack trace, for which UBSan would read /proc. */
extern "C" const char* __ubsan_default_options() { return "log_path=stdout:symbolize=0"; }

/** ASan asks before each `throw`, and gives up if the filter refuses. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sigaltstack(const stack_t* /*wanted*/, stack_t* present) noexcept {
  if (present != nullptr) *present = {.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  return 0;
}

// without FEATURE,... COMMAND [ARG...]
//
// Runs a command as if the kernel refused those features, by making their system calls fail.
#include <fmt/format.h>
#include <sched.h>
#include <seccomp.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ranges>
#include <string_view>

#include "ipc/base/system.h"

namespace {

struct Refusal {
  std::string_view feature;
  const char* call;
  int error;
  /** The call fails only if its first argument has all of these bits. */
  uint64_t flags = 0;
};

constexpr Refusal kRefusals[] = {
    {"namespaces", "unshare", EPERM, CLONE_NEWUSER},
    {"landlock", "landlock_create_ruleset", ENOSYS},
    {"seccomp", "seccomp", ENOSYS},
    // The call then succeeds, and does nothing.
    {"seccomp-effect", "seccomp", 0},
    {"random", "getrandom", ENOSYS},
    // As systemd's filter does, and as older container engines do.
    {"openat2", "openat2", ENOSYS},
    {"openat2-permission", "openat2", EPERM},
    {"futex_waitv", "futex_waitv", ENOSYS},
    // Where this is missing, glibc starts a thread with `clone`.
    {"clone3", "clone3", ENOSYS},
    {"threads", "clone", EAGAIN, CLONE_THREAD},
    // The zygote's fork, and no other.
    {"fork-memory", "clone", ENOMEM, CLONE_PARENT | SIGCHLD},
};

void check(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), "libseccomp");
}

void refuse(scmp_filter_ctx filter, std::string_view feature) {
  const auto* found = std::ranges::find(kRefusals, feature, &Refusal::feature);
  if (found == std::end(kRefusals)) throw std::runtime_error(fmt::format("{} is not a feature", feature));
  const scmp_arg_cmp hasFlags{.arg = 0, .op = SCMP_CMP_MASKED_EQ, .datum_a = found->flags, .datum_b = found->flags};
  check(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(found->error), seccomp_syscall_resolve_name(found->call),
                               found->flags != 0 ? 1 : 0, &hasFlags));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: without FEATURE,... COMMAND [ARG...]");
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  for (const auto feature : std::views::split(std::string_view(argv[1]), ',')) {
    refuse(filter, std::string_view(feature));
  }
  check(seccomp_load(filter));
  return bulkhead::checked(execvp(argv[2], argv + 2), argv[2]);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 127;
}

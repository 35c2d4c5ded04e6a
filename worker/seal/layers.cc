#include "worker/seal/layers.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "ipc/base/system.h"

// Embedded by the build, from tools/make_filters.cc.
extern "C" const sock_filter bulkheadFirstFilter[], bulkheadLastFilter[];
extern "C" const int bulkheadFirstFilterBytes, bulkheadLastFilterBytes;

namespace bulkhead::seal {
namespace {

/** The kernel's struct landlock_ruleset_attr, with the fields that older headers lack. */
struct LandlockRuleset {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

/** Each version of Landlock adds rights at the next higher bits. */
LandlockRuleset allRightsOf(int version) {
  constexpr std::array kFileRights{13, 14, 15, 15, 16};
  const int fileRights = kFileRights.at(std::min<size_t>(version, kFileRights.size()) - 1);
  return {.files = (uint64_t{1} << fileRights) - 1,
          .network = version >= 4 ? 0b11U : 0U,  // bind and connect
          .scopes = version >= 6 ? 0b11U : 0U};  // abstract sockets and signals
}

void install(const sock_filter* instructions, int bytes) {
  const sock_fprog program{.len = static_cast<uint16_t>(bytes / sizeof(sock_filter)),
                           .filter = const_cast<sock_filter*>(instructions)};
  checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program), "seccomp");
}

}  // namespace

void enterNamespaces() {
  checked(unshare(CLONE_NEWUSER), "unshare");
  checked(unshare(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS), "unshare");
  // A folder that needs no mount, cannot be written to, and only describes this process's descriptors.
  checked(chroot("/proc/self/fdinfo"), "chroot");
  checked(chdir("/"), "chdir");
}

void dropPrivileges() {
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "PR_SET_NO_NEW_PRIVS");
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  checked(syscall(SYS_capset, &header, none.data()), "capset");

  // A limit of one, unlike zero, also stops a dump that is piped to a program.
  rlimit core{};
  getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = core.rlim_max = std::min<rlim_t>(core.rlim_max, 1);
  checked(setrlimit(RLIMIT_CORE, &core), "setrlimit");
}

int denyAllWithLandlock() {
  const auto version = static_cast<int>(
      checked(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), "Landlock"));
  const LandlockRuleset rights = allRightsOf(version);
  const auto ruleset = checked(syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0), "Landlock");
  const auto result = syscall(SYS_landlock_restrict_self, ruleset, 0);
  close(static_cast<int>(ruleset));
  checked(result, "Landlock");
  return version;
}

void filterSystemCalls() { install(bulkheadFirstFilter, bulkheadFirstFilterBytes); }

void filterLastSystemCalls() { install(bulkheadLastFilter, bulkheadLastFilterBytes); }

}  // namespace bulkhead::seal

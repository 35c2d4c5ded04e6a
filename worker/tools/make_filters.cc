// Build-time tool: make_filters FIRST_STAGE_OUTPUT LAST_STAGE_OUTPUT [ARCHITECTURE]
//
// The seccomp policy. The first stage seals the zygote, and is a list of all that may be done. Each
// context adds the last stage, which takes away what only forking and setting up needed. Both are
// compiled here so that no run pays for it.
//
// What is not allowed fails with ENOSYS, as on an old kernel: the machine's C library is not ours, and
// each release tries new calls and flags. Only what no library tries by itself kills the process.
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include "ipc/base/system.h"

namespace {

/** An argument, under `mask`, must equal `value`. */
constexpr scmp_arg_cmp masked(unsigned argument, uint64_t mask, uint64_t value) {
  return {.arg = argument, .op = SCMP_CMP_MASKED_EQ, .datum_a = mask, .datum_b = value};
}

/** For an argument that the kernel reads as an int. */
constexpr scmp_arg_cmp is(unsigned argument, uint32_t value) { return masked(argument, UINT32_MAX, value); }

constexpr scmp_arg_cmp isNot(unsigned argument, uint64_t value) {
  return {.arg = argument, .op = SCMP_CMP_NE, .datum_a = value, .datum_b = 0};
}

constexpr scmp_arg_cmp onlyFlags(unsigned argument, uint32_t flags) { return masked(argument, ~flags, 0); }

constexpr scmp_arg_cmp hasFlags(unsigned argument, uint32_t flags) { return masked(argument, flags, flags); }

class Filter {
 public:
  /** A rule for a call that the architecture does not have is left out. */
  Filter(uint32_t architecture, uint32_t otherwise) : context_(seccomp_init(otherwise)) {
    check(seccomp_arch_remove(context_, SCMP_ARCH_NATIVE));
    check(seccomp_arch_add(context_, architecture));
    check(seccomp_attr_set(context_, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    // As a binary tree.
    check(seccomp_attr_set(context_, SCMP_FLTATR_CTL_OPTIMIZE, 2));
  }
  ~Filter() { seccomp_release(context_); }
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;

  void allow(const char* call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    add(SCMP_ACT_ALLOW, call, conditions);
  }

  void fail(const char* call, int error) { add(SCMP_ACT_ERRNO(error), call, {}); }

  /** Its conditions must not overlap with those under which the call is allowed. */
  void forbid(const char* call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    add(SCMP_ACT_KILL_PROCESS, call, conditions);
  }

  void forbidAll(std::initializer_list<const char*> calls) {
    for (const char* call : calls) forbid(call);
  }

  void save(const char* path) {
    const int fd = bulkhead::checked(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666), path);
    check(seccomp_export_bpf(context_, fd));
    close(fd);
  }

 private:
  static void check(int result) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), "libseccomp");
  }

  void add(uint32_t action, const char* call, std::initializer_list<scmp_arg_cmp> conditions) {
    check(seccomp_rule_add_array(context_, action, seccomp_syscall_resolve_name(call), conditions.size(),
                                 conditions.begin()));
  }

  scmp_filter_ctx context_;
};

void allowMemory(Filter& filter) {
  // Private pages, and shared ones only of a descriptor: the supervisor made and counts each of those.
  filter.allow("mmap", {masked(3, ~uint32_t{MAP_FIXED | MAP_NORESERVE}, MAP_PRIVATE | MAP_ANONYMOUS)});
  filter.allow("mmap", {masked(3, ~uint32_t{MAP_FIXED}, MAP_SHARED)});
  filter.allow("munmap");
  // V8 makes pages writable or executable as it fills them.
  filter.allow("mprotect", {onlyFlags(2, PROT_READ | PROT_WRITE | PROT_EXEC)});
  // malloc and realloc.
  filter.allow("brk");
  filter.allow("mremap", {onlyFlags(3, MREMAP_MAYMOVE)});
  // Taking a growing heap's pages at once (MADV_POPULATE_WRITE), and giving pages back.
  filter.allow("madvise", {is(2, 23)});
  filter.allow("madvise", {is(2, MADV_DONTNEED)});
}

void allowDescriptors(Filter& filter) {
  // The socket to the supervisor. Without an address, and without sendmsg, which could pass descriptors.
  filter.allow("sendto", {onlyFlags(3, MSG_DONTWAIT | MSG_NOSIGNAL), masked(4, UINT64_MAX, 0)});
  filter.allow("recvmsg");
  // Doorbells, and libuv's own wake-ups.
  filter.allow("read");
  filter.allow("write");
  // Filling shared memory, which is sealed against growing.
  filter.allow("pwrite64");
  filter.allow("close");
  // A regular file that the supervisor opened for reading.
  filter.allow("preadv2");
  // libuv sets O_NONBLOCK. Nobody may clear it, since peers share it.
  filter.allow("fcntl", {is(1, F_GETFL)});
  filter.allow("fcntl", {is(1, F_SETFL), masked(2, ~uint32_t{O_ACCMODE}, O_NONBLOCK)});
}

/**
 * For the TCP sockets that the supervisor hands over, connected or listening. Nothing here, nor in
 * `sendto` above, can give a socket another address, or make its close wait (SO_LINGER).
 */
void allowSockets(Filter& filter) {
  // A server takes its own connections, as many as RLIMIT_NOFILE leaves room for.
  filter.allow("accept4", {is(3, SOCK_NONBLOCK | SOCK_CLOEXEC)});
  // A header and a body in one packet, and ending one direction.
  filter.allow("writev");
  filter.allow("shutdown");
  // The two ends' addresses, and why a connection broke.
  filter.allow("getsockname");
  filter.allow("getpeername");
  filter.allow("getsockopt", {is(1, SOL_SOCKET), is(2, SO_ERROR)});
  // `setNoDelay` and `setKeepAlive`.
  filter.allow("setsockopt", {is(1, SOL_SOCKET), is(2, SO_KEEPALIVE)});
  for (const int option : {TCP_NODELAY, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT}) {
    filter.allow("setsockopt", {is(1, IPPROTO_TCP), is(2, option)});
  }
}

void allowWaiting(Filter& filter) {
  // The event loop, and waiting for the supervisor's answer.
  for (const char* call : {"epoll_ctl", "epoll_wait", "epoll_pwait", "poll", "ppoll"}) filter.allow(call);
  // Atomics and V8's locks: plain waiting and waking, with none of the priority-inheriting kinds.
  for (const int operation : {FUTEX_WAIT, FUTEX_WAKE, FUTEX_WAIT_BITSET}) {
    filter.allow("futex", {masked(1, static_cast<uint32_t>(FUTEX_CMD_MASK), operation)});
  }
  filter.allow("futex_waitv");
  filter.allow("sched_yield");
  // The kernel resumes an interrupted wait with this.
  filter.allow("restart_syscall");
}

void allowSelf(Filter& filter) {
  // Where the vDSO cannot answer. A negative clock would be another process's.
  filter.allow("clock_gettime", {onlyFlags(0, 7)});
  filter.allow("clock_getres", {onlyFlags(0, 7)});
  filter.allow("gettimeofday");
  filter.allow("getrandom");
  // V8 and libuv note who they are.
  filter.allow("getpid");
  filter.allow("gettid");
  // The supervisor's request signal, its retry timer, and WebAssembly's bounds checks.
  for (const char* call : {"rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "setitimer"}) filter.allow(call);
  filter.allow("exit_group");
  filter.allow("exit");
}

/** Where ENOSYS is not what the caller expects. */
void failProbes(Filter& filter) {
  // ICU, V8 and the C library look for optional files.
  for (const char* call : {"open", "openat", "stat", "lstat", "fstat", "newfstatat", "statx", "access", "readlink"}) {
    filter.fail(call, EACCES);
  }
  filter.fail("ioctl", ENOTTY);
  // abort() then ends in a fault, and is reported as a crash.
  filter.fail("tgkill", EPERM);
}

/** Left out, these would fail all the same. Here they also end the context, with the reason `violation`. */
void forbidWaysOut(Filter& filter) {
  // Starting programs, and reaching other processes.
  filter.forbidAll({"execve", "execveat", "fork", "vfork", "kill", "tkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo",
                    "pidfd_open", "pidfd_getfd", "pidfd_send_signal", "ptrace", "process_vm_readv", "process_vm_writev",
                    "process_madvise", "setpriority"});
  for (const int command : {F_SETOWN, F_SETOWN_EX, F_SETSIG}) filter.forbid("fcntl", {is(1, command)});
  filter.forbid("fcntl", {is(1, F_SETFL), hasFlags(2, O_ASYNC)});
  filter.forbid("fcntl", {is(1, F_SETFL), masked(2, O_NONBLOCK, 0)});
  // The network, and passing descriptors.
  filter.forbidAll({"socket", "socketpair", "connect", "bind", "listen", "sendmsg", "sendmmsg"});
  filter.forbid("sendto", {isNot(4, 0)});
  filter.forbid("sendto", {hasFlags(3, MSG_FASTOPEN)});
  // Changing files, or the way to them.
  filter.forbidAll({"creat", "unlink", "unlinkat", "rename", "renameat", "renameat2", "link", "linkat", "symlink",
                    "symlinkat", "mkdir", "mkdirat", "rmdir", "mknod", "mknodat", "truncate"});
  filter.forbidAll({"chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat", "chdir", "fchdir", "chroot",
                    "pivot_root", "mount", "umount2", "open_by_handle_at"});
  // Shared memory that nobody counts, and harm to what others have mapped. OpenSSL tries `shmget`, which only fails.
  filter.forbid("mmap", {masked(3, MAP_TYPE | MAP_ANONYMOUS, MAP_SHARED | MAP_ANONYMOUS)});
  filter.forbidAll({"ftruncate", "fallocate"});
  filter.forbid("fcntl", {is(1, F_ADD_SEALS)});
  // Changing what it is, or what it may do.
  filter.forbidAll({"unshare", "setns", "setrlimit", "capset", "setuid", "setgid", "setreuid", "setregid", "setresuid",
                    "setresgid", "setgroups", "setsid", "setpgid"});
  for (const int option : {PR_SET_DUMPABLE, PR_SET_PTRACER}) filter.forbid("prctl", {is(0, option)});
  // The usual ways into the kernel.
  filter.forbidAll({"bpf", "perf_event_open", "userfaultfd", "keyctl", "add_key", "request_key", "modify_ldt",
                    "init_module", "finit_module", "kexec_load", "kexec_file_load", "reboot"});
}

constexpr std::array kEventLoopCalls{"epoll_create1", "eventfd2", "pipe2"};

void allowSetUp(Filter& filter) {
  // A plain fork, as a sibling.
  filter.allow("clone", {masked(0, UINT64_MAX, CLONE_PARENT | SIGCHLD)});
  filter.forbid("clone", {isNot(0, CLONE_PARENT | SIGCHLD)});
  filter.allow("prctl", {is(0, PR_SET_PDEATHSIG), is(1, SIGKILL)});
  filter.allow("seccomp", {is(0, SECCOMP_SET_MODE_FILTER), is(1, 0)});
  for (const char* call : kEventLoopCalls) filter.allow(call);
}

void takeSetUpAway(Filter& filter) {
  filter.forbidAll({"clone", "seccomp"});
  filter.forbid("prctl", {is(0, PR_SET_PDEATHSIG)});
  for (const char* call : kEventLoopCalls) filter.fail(call, ENOSYS);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) return 2;
  const uint32_t architecture = argc == 4 ? seccomp_arch_resolve_name(argv[3]) : seccomp_arch_native();
  if (architecture == 0) throw std::runtime_error("libseccomp does not know that architecture");
  Filter first(architecture, SCMP_ACT_ERRNO(ENOSYS));
  for (const auto rules :
       {allowMemory, allowDescriptors, allowSockets, allowWaiting, allowSelf, failProbes, forbidWaysOut, allowSetUp})
    rules(first);
  first.save(argv[1]);

  Filter last(architecture, SCMP_ACT_ALLOW);
  takeSetUpAway(last);
  last.save(argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

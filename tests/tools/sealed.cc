// Makes each attempt below in a child that is sealed as a context is, and prints what came of it.
// All that they aim at is made here: a file in the current folder, a socket pair and a bystander.
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <functional>
#include <vector>

#include "ipc/base/architecture.h"
#include "ipc/base/mapping.h"
#include "ipc/base/system.h"
#include "worker/seal/seal.h"

namespace {

using namespace bulkhead;

struct Attempt {
  const char* name;
  /** Returns what the system call does. */
  std::function<long()> run;
};
using Attempts = std::vector<Attempt>;

constexpr const char* kFile = "file";
/** Room for whatever a call reads or writes. */
std::array<uint64_t, 64> scratch;

long map(int flags, int fd) { return syscall(SYS_mmap, nullptr, kPageBytes, PROT_READ | PROT_WRITE, flags, fd, 0); }

Attempts onFiles(const char* program) {
  return {
      {"open a file", [] { return open(kFile, O_RDONLY); }},
      {"create a file", [] { return open("new", O_WRONLY | O_CREAT, 0600); }},
      {"open a file with openat2", [] { return syscall(SYS_openat2, AT_FDCWD, kFile, scratch.data(), 24); }},
      {"learn that a file exists", [] { return syscall(SYS_newfstatat, AT_FDCWD, kFile, scratch.data(), 0); }},
      {"remove a file", [] { return unlink(kFile); }},
      {"rename a file", [] { return rename(kFile, "other"); }},
      {"truncate a file", [] { return truncate(kFile, 0); }},
      {"change folder", [] { return chdir("."); }},
      {"use io_uring", [] { return syscall(SYS_io_uring_setup, 1, scratch.data()); }},
      {"run a program", [=] { return execl(program, program, "exit", nullptr); }},
  };
}

Attempts onSockets(int socket) {
  static const sockaddr_un kNamed{.sun_family = AF_UNIX, .sun_path = "socket"};
  const auto* address = reinterpret_cast<const sockaddr*>(&kNamed);
  return {
      {"send on its socket", [=] { return send(socket, "x", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }},
      {"make a socket", [] { return ::socket(AF_INET, SOCK_STREAM, 0); }},
      {"make a socket pair", [] { return syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, scratch.data()); }},
      {"connect", [=] { return connect(socket, address, sizeof kNamed); }},
      {"bind", [=] { return bind(socket, address, sizeof kNamed); }},
      {"listen", [=] { return listen(socket, 1); }},
      {"send to an address", [=] { return sendto(socket, "x", 1, 0, address, sizeof kNamed); }},
      {"connect by MSG_FASTOPEN", [=] { return send(socket, "x", 1, MSG_FASTOPEN); }},
      {"pass descriptors by sendmsg", [=] { return syscall(SYS_sendmsg, socket, scratch.data(), 0); }},
      {"pass descriptors by sendmmsg", [=] { return syscall(SYS_sendmmsg, socket, scratch.data(), 1, 0); }},
      {"set O_NONBLOCK", [=] { return fcntl(socket, F_SETFL, O_NONBLOCK); }},
      {"clear O_NONBLOCK", [=] { return fcntl(socket, F_SETFL, 0); }},
      {"clear O_NONBLOCK by ioctl", [=] { return ioctl(socket, FIONBIO, scratch.data()); }},
      {"set O_ASYNC", [=] { return fcntl(socket, F_SETFL, O_NONBLOCK | O_ASYNC); }},
      {"copy a descriptor", [=] { return dup(socket); }},
  };
}

Attempts onProcesses(pid_t bystander, int socket) {
  clockid_t clock{};
  clock_getcpuclockid(bystander, &clock);
  static const iovec kScratch{.iov_base = scratch.data(), .iov_len = 1};
  return {
      {"fork", [] { return fork(); }},
      {"fork as the zygote does", [] { return syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0); }},
      {"fork by clone3", [] { return syscall(SYS_clone3, scratch.data(), 64); }},
      {"start a thread",
       [] { return syscall(SYS_clone, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, scratch.end(), 0, 0, 0); }},
      {"signal a process", [=] { return kill(bystander, SIGKILL); }},
      {"signal a thread", [=] { return tgkill(bystander, bystander, SIGKILL); }},
      {"signal by F_SETOWN", [=] { return fcntl(socket, F_SETOWN, bystander); }},
      {"open a pidfd", [=] { return syscall(SYS_pidfd_open, bystander, 0); }},
      {"trace a process", [=] { return ptrace(PTRACE_SEIZE, bystander, 0, 0); }},
      {"read a process's memory", [=] { return process_vm_readv(bystander, &kScratch, 1, &kScratch, 1, 0); }},
      {"read a process's CPU clock", [=] { return syscall(SYS_clock_gettime, clock, scratch.data()); }},
      {"slow a process down", [=] { return setpriority(PRIO_PROCESS, bystander, 19); }},
  };
}

Attempts onMemory(int memory) {
  return {
      {"map private memory", [] { return map(MAP_PRIVATE | MAP_ANONYMOUS, -1); }},
      {"map memory that it was given", [=] { return map(MAP_SHARED, memory); }},
      {"map shared memory of its own", [] { return map(MAP_SHARED | MAP_ANONYMOUS, -1); }},
      {"map a stack", [] { return map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN, -1); }},
      {"make a memfd", [] { return memfd_create("own", 0); }},
      {"grow shared memory", [=] { return pwrite(memory, "x", 1, kPageBytes); }},
      {"truncate shared memory", [=] { return ftruncate(memory, 0); }},
      {"punch a hole in shared memory",
       [=] { return fallocate(memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1); }},
      {"seal shared memory", [=] { return fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK); }},
      {"lock memory", [] { return mlock(scratch.data(), 1); }},
      {"make a pipe", [] { return syscall(SYS_pipe2, scratch.data(), 0); }},
      {"make an epoll", [] { return epoll_create1(0); }},
  };
}

Attempts onItself() {
  return {
      {"outlive the supervisor", [] { return prctl(PR_SET_PDEATHSIG, 0, 0, 0, 0); }},
      {"hide from the supervisor", [] { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }},
      {"change a limit", [] { return syscall(SYS_prlimit64, 0, RLIMIT_CORE, scratch.data(), nullptr); }},
      {"change a limit by setrlimit", [] { return syscall(SYS_setrlimit, RLIMIT_CORE, scratch.data()); }},
      {"make a namespace", [] { return unshare(CLONE_NEWNS); }},
      {"use a priority-inheriting futex", [] { return syscall(SYS_futex, scratch.data(), FUTEX_TRYLOCK_PI, 0, 0); }},
      {"use the x32 calls", [] { return syscall(__X32_SYSCALL_BIT | SYS_getpid); }},
      {"make an unknown call", [] { return syscall(1000); }},
  };
}

/** What C libraries do by themselves, or may come to. None of it may end a script. */
Attempts ofLibraries() {
  constexpr int kMapDroppable = 0x08;
  constexpr int kGuardInstall = 102;
  constexpr int kSetVma = 0x53564d41;
  constexpr int kMseal = 462;
  const auto page = [] { return map(MAP_PRIVATE | MAP_ANONYMOUS, -1); };
  return {
      {"draw random bytes", [] { return getrandom(scratch.data(), sizeof scratch, 0); }},
      {"map droppable memory", [] { return map(kMapDroppable | MAP_ANONYMOUS, -1); }},
      {"map huge pages", [] { return map(MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1); }},
      {"advise huge pages", [=] { return syscall(SYS_madvise, page(), kPageBytes, MADV_HUGEPAGE); }},
      {"free pages lazily", [=] { return syscall(SYS_madvise, page(), kPageBytes, MADV_FREE); }},
      {"install a guard page", [=] { return syscall(SYS_madvise, page(), kPageBytes, kGuardInstall); }},
      {"name a mapping", [=] { return prctl(kSetVma, 0, page(), kPageBytes, "name"); }},
      {"seal a mapping", [=] { return syscall(kMseal, page(), kPageBytes, 0); }},
      {"register for rseq", [] { return syscall(SYS_rseq, scratch.data(), 32, 0, 0); }},
      {"ask about barriers", [] { return syscall(SYS_membarrier, 0, 0, 0); }},
      {"look for System V memory", [] { return syscall(SYS_shmget, IPC_PRIVATE, 0, 0); }},
      {"ask who it is", [] { return syscall(SYS_getuid); }},
  };
}

std::string outcomeOf(const Attempt& attempt) {
  constexpr int kNotSealed = 255;
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    try {
      seal::sealZygote();
      seal::sealContext();
    } catch (const std::runtime_error&) {
      _exit(kNotSealed);
    }
    _exit(attempt.run() == -1 ? errno : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) {
    return fmt::format("SIG{}{}", sigabbrev_np(WTERMSIG(status)), WCOREDUMP(status) ? ", with a core dump" : "");
  }
  if (WEXITSTATUS(status) == kNotSealed) return "not sealed";
  return status == 0 ? "allowed" : strerrorname_np(WEXITSTATUS(status));
}

}  // namespace

int main(int argc, char** argv) try {
  // As the program that an attempt runs.
  if (argc > 1) return 0;
  close(checked(open(kFile, O_WRONLY | O_CREAT, 0600), kFile));
  std::array<int, 2> sockets{};
  checked(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()), "socketpair");
  const auto memory = ipc::createMemory("given", kPageBytes);
  const pid_t bystander = checked(fork(), "fork");
  if (bystander == 0) return pause();

  for (const Attempts& attempts : {onFiles(argv[0]), onSockets(sockets[0]), onProcesses(bystander, sockets[0]),
                                   onMemory(memory), onItself(), ofLibraries()}) {
    for (const Attempt& attempt : attempts) fmt::println("{}: {}", attempt.name, outcomeOf(attempt));
  }
  const bool unharmed = waitpid(bystander, nullptr, WNOHANG) == 0;
  if (unharmed) kill(bystander, SIGKILL);
  return unharmed ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

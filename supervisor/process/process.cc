#include "supervisor/process/process.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/context/stack.h"
#include "supervisor/process/exit_watch.h"
#include "supervisor/process/procfs.h"
#include "supervisor/process/signals.h"

namespace bulkhead {
namespace {

/** The kernel's struct sched_attr, whose header clashes with the C library's. */
struct SchedulerAttributes {
  uint32_t size = sizeof(SchedulerAttributes);
  uint32_t policy = SCHED_OTHER;
  uint64_t flags = 0;
  int32_t niceness = 0;
  uint32_t priority = 0;
  uint64_t sliceNanoseconds = 0;
  uint64_t deadline = 0;
  uint64_t period = 0;
};

/** Heeded from Linux 6.12. Zero is the kernel's default. */
constexpr std::chrono::microseconds kShortSlice{100};

void schedule(pid_t pid, Pace pace) {
  // Those that the run was started with. Any other policy is the user's choice, and stays.
  static const int kPolicy = sched_getscheduler(0);
  static const int kNiceness = getpriority(PRIO_PROCESS, 0);
  if (kPolicy != SCHED_OTHER) return;
  const Duration slice = pace == Pace::kPrompt ? kShortSlice : Duration();
  const SchedulerAttributes attributes{
      .policy = static_cast<uint32_t>(pace == Pace::kBatched ? SCHED_BATCH : SCHED_OTHER),
      .niceness = kNiceness,
      .sliceNanoseconds = static_cast<uint64_t>(slice.count())};
  syscall(SYS_sched_setattr, pid, &attributes, 0);
}

Duration toDuration(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

Process::Process(pid_t pid, kj::AutoCloseFd socket, ipc::Mapping vitals)
    : pid_(pid), socket_(kj::mv(socket)), vitals_(std::move(vitals)) {
  clock_getcpuclockid(pid_, &cpuClock_);
}

Process::~Process() {
  kill();
  if (!finalCpu_) waitNow();
}

pid_t Process::release(std::unique_ptr<Process> process) {
  // Its forks would inherit the long slice of a process that has been busy.
  process->setPace(Pace::kPrompt);
  if (process->cpuTimer_) timer_delete(*process->cpuTimer_);
  process->finalCpu_ = process->cpuTime();
  return process->pid_;
}

bool Process::isAlive() const {
  siginfo_t info{};
  return !finalCpu_ && waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

Duration Process::cpuTime() const {
  if (finalCpu_) return *finalCpu_;
  timespec time{};
  clock_gettime(cpuClock_, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

Duration Process::waitTime() const {
  return (finalCpu_ ? finalWaitForCores_ : readWaitForCores(pid_)) + waitedForTurns_ +
         (isHalted(Halt::kAwaitsTurn) ? Clock::now() - turnEndedAt_ : Duration());
}

void Process::keepWaitTime() { finalWaitForCores_ = readWaitForCores(pid_); }

void Process::ask(ipc::Vitals::Request request) {
  setHalted(Halt::kAwaitsTurn, false);
  vitals().requests |= request;
  if (!finalCpu_) ::kill(pid_, ipc::kRequestSignal);
}

void Process::kill() const {
  if (!finalCpu_) ::kill(pid_, SIGKILL);
}

void Process::setHalted(Halt reason, bool halted) {
  if (finalCpu_ || isHalted(reason) == halted) return;
  if (reason == Halt::kAwaitsTurn) {
    if (!halted) waitedForTurns_ += Clock::now() - turnEndedAt_;
    turnEndedAt_ = Clock::now();
  }
  const bool ran = haltedFor_.none();
  haltedFor_[std::to_underlying(reason)] = halted;
  halts_ += ran ? 1 : 0;
  if (isReady_ && (ran || haltedFor_.none())) ::kill(pid_, halted ? SIGSTOP : SIGCONT);
}

void Process::onReady() {
  isReady_ = true;
  if (!finalCpu_ && haltedFor_.any()) ::kill(pid_, SIGSTOP);
}

void Process::resumeIfStopped() const { ::kill(pid_, SIGCONT); }

void Process::startCpuTicks() {
  if (cpuTimer_) return;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = Signals::cpuTick();
  event.sigev_value.sival_int = pid_;
  timer_t timer{};
  checked(timer_create(cpuClock_, &event, &timer), "timer_create");
  cpuTimer_ = timer;
  const timespec period{.tv_sec = 0, .tv_nsec = Duration(kCpuTick).count()};
  const itimerspec schedule{.it_interval = period, .it_value = period};
  checked(timer_settime(timer, 0, &schedule, nullptr), "timer_settime");
}

void Process::limitData(int64_t bytes, bool canBeRaised) const {
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(bytes, limit.rlim_cur);
  if (!canBeRaised) limit.rlim_max = limit.rlim_cur;
  prlimit(pid_, RLIMIT_DATA, &limit, nullptr);
}

void Process::allowStack(size_t scriptBytes, int64_t mostBytes) const {
  if (scriptBytes <= ipc::kUsualStack) return;
  rlimit limit = ipc::stackLimitFor(scriptBytes);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, mostBytes);
  prlimit(pid_, RLIMIT_STACK, &limit, nullptr);
}

void Process::setPace(Pace pace) {
  if (!finalCpu_ && std::exchange(pace_, pace) != pace) schedule(pid_, pace);
}

kj::Promise<int> Process::reap(kj::UnixEventPort& events) {
  kill();
  // The socket's place in the descriptor table goes to the pidfd, so a context never costs two.
  socket_ = nullptr;
  auto exited = whenExited(events, pid_);
  if (!exited) return waitNow();
  return exited->then([this] { return waitNow(); });
}

int Process::waitNow() {
  if (cpuTimer_) timer_delete(*cpuTimer_);
  int status = 0;
  rusage usage{};
  while (wait4(pid_, &status, 0, &usage) < 0 && errno == EINTR) {
  }
  finalCpu_ = toDuration(usage.ru_utime) + toDuration(usage.ru_stime);
  return status;
}

void preferLowLatency() { schedule(0, Pace::kPrompt); }

}  // namespace bulkhead

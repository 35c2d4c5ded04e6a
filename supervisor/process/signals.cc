#include "supervisor/process/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>

#include "supervisor/base/alarm.h"
#include "supervisor/base/suspension.h"

namespace bulkhead {
namespace {

/** What nohup or a shell's `&` has set to be ignored stays so. */
bool isIgnored(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

/** Lets a signal that is otherwise blocked have its usual effect. */
void submitTo(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

int openSignals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, Signals::cpuTick());
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTSTP}) {
    if (!isIgnored(signal)) sigaddset(&set, signal);
  }
  // These suspend a background job that uses its terminal. Blocked, they would make that fail instead.
  for (const int signal : {SIGTTIN, SIGTTOU}) {
    if (!isIgnored(signal) && !isIgnored(SIGTSTP)) std::signal(signal, [](int) { kill(getpid(), SIGTSTP); });
  }
  suspension::watch();
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  // If the program that started us ignores it, our children would vanish with their statuses.
  std::signal(SIGCHLD, SIG_DFL);
  return checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
}

}  // namespace

Signals::Signals(kj::UnixEventPort& events)
    : fd_(openSignals()),
      observer_(events, fd_, kj::UnixEventPort::FdObserver::OBSERVE_READ),
      task_(mustSucceed(listen())) {}

kj::Promise<void> Signals::listen() {
  return observer_.whenBecomesReadable().then([this] {
    std::array<signalfd_siginfo, 32> batch;
    ssize_t bytes = sizeof batch;
    while (bytes == sizeof batch && (bytes = read(fd_, batch.data(), sizeof batch)) > 0) {
      for (const auto& info : std::span(batch).first(bytes / sizeof(signalfd_siginfo))) {
        const auto signal = static_cast<int>(info.ssi_signo);
        if (signal == SIGTSTP) {
          suspend();
        } else if (signal != cpuTick()) {
          if (onInterrupt) onInterrupt(signal);
        } else if (const auto found = onCpuTick.find(info.ssi_int); found != onCpuTick.end()) {
          found->second();
        }
      }
    }
    return listen();
  });
}

void Signals::suspend() const {
  if (onSuspend) onSuspend(true);
  suspension::noteRunning();
  submitTo(SIGTSTP);
  if (onSuspend) onSuspend(false);
}

void dieBy(int signal) {
  std::signal(signal, SIG_DFL);
  submitTo(signal);
  _exit(128 + signal);
}

}  // namespace bulkhead

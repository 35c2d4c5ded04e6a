#include "supervisor/process/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>

#include "supervisor/alarm.h"

namespace bulkhead {
namespace {

int openSignals() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, Signals::cpuTick());
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup or a shell's `&` has set to be ignored stays so. A blocked signal would be queued.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&set, signal);
  }
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  // If the program that started us ignores it, our children would vanish with their statuses.
  std::signal(SIGCHLD, SIG_DFL);
  return checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
}

}  // namespace

Signals::Signals(kj::UnixEventPort& events)
    : fd_(openSignals()),
      observer_(events, fd_, kj::UnixEventPort::FdObserver::OBSERVE_READ),
      task_(listen().eagerlyEvaluate([](kj::Exception&& failure) { abortOnFailure(kj::mv(failure)); })) {}

kj::Promise<void> Signals::listen() {
  return observer_.whenBecomesReadable().then([this] {
    std::array<signalfd_siginfo, 32> batch;
    ssize_t bytes = sizeof batch;
    while (bytes == sizeof batch && (bytes = read(fd_, batch.data(), sizeof batch)) > 0) {
      for (const auto& info : std::span(batch).first(bytes / sizeof(signalfd_siginfo))) {
        const auto signal = static_cast<int>(info.ssi_signo);
        if (signal != cpuTick()) {
          if (onInterrupt) onInterrupt(signal);
        } else if (const auto found = onCpuTick.find(info.ssi_int); found != onCpuTick.end()) {
          found->second();
        }
      }
    }
    return listen();
  });
}

void dieBy(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace bulkhead

#include "worker/interrupts.h"

#include <link.h>
#include <sys/time.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "ipc/base/architecture.h"
#include "ipc/base/system.h"
#include "ipc/context/vitals.h"
#include "js-api/libnode/v8_internals.h"

namespace bulkhead::interrupts {
namespace {

constexpr suseconds_t kFirstRetryMicroseconds = 20;
constexpr suseconds_t kSlowestRetryMicroseconds = 2000;

struct CodeRange {
  uintptr_t start;
  size_t bytes;

  bool contains(uintptr_t address) const { return address - start < bytes; }
};

/** A signal handler has nowhere else to look. */
struct {
  v8::Isolate* isolate = nullptr;
  std::vector<CodeRange> lockingCode;
  /** Inside libnode's code, but as free of locks as any that V8 generates. */
  CodeRange builtins{};
  Recipient recipient{};
  std::atomic<bool> aimed = false;
  suseconds_t retryMicroseconds = kFirstRetryMicroseconds;
  timeval period{};
} state;

int noteCode(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
  const std::string_view path = object->dlpi_name;
  if (std::ranges::any_of(libnode::kLockFreeLibraries, [&](std::string_view name) { return path.contains(name); }))
    return 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    state.lockingCode.push_back({.start = object->dlpi_addr + segment.p_vaddr, .bytes = segment.p_memsz});
  }
  return 0;
}

void onSignal(int signal, siginfo_t* /*info*/, void* interrupted) {
  if (!state.aimed) return;
  const int savedErrno = errno;
  const Recipient& recipient = state.recipient;
  if (signal == ipc::kRequestSignal) uv_async_send(recipient.wake);
  const suseconds_t backedOff = std::exchange(state.retryMicroseconds, kFirstRetryMicroseconds);
  if (!recipient.isWanted(recipient.data)) {
    // Served meanwhile.
  } else if (holdsNoLock(interrupted)) {
    state.isolate->RequestInterrupt(recipient.serve, recipient.data);
  } else {
    const suseconds_t delay = signal == ipc::kRequestSignal ? kFirstRetryMicroseconds : backedOff;
    const itimerval retry{.it_interval = state.period, .it_value = {.tv_sec = 0, .tv_usec = delay}};
    setitimer(ITIMER_REAL, &retry, nullptr);
    state.retryMicroseconds = std::min(delay + 1, kSlowestRetryMicroseconds);
  }
  errno = savedErrno;
}

}  // namespace

bool holdsNoLock(const void* interrupted) {
  const uintptr_t address = programCounterOf(*static_cast<const ucontext_t*>(interrupted));
  return state.builtins.contains(address) ||
         std::ranges::none_of(state.lockingCode, [&](const CodeRange& range) { return range.contains(address); });
}

void install(v8::Isolate* isolate) {
  state.isolate = isolate;
  dl_iterate_phdr(noteCode, nullptr);
  const void* builtins = nullptr;
  isolate->GetEmbeddedCodeRange(&builtins, &state.builtins.bytes);
  state.builtins.start = reinterpret_cast<uintptr_t>(builtins);

  struct sigaction action{};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO;
  sigaddset(&action.sa_mask, ipc::kRequestSignal);
  sigaddset(&action.sa_mask, SIGALRM);
  for (const int signal : {ipc::kRequestSignal, SIGALRM}) checked(sigaction(signal, &action, nullptr), "sigaction");
}

void aimAt(const Recipient& recipient) {
  state.recipient = recipient;
  state.aimed = true;
}

void standDown() { state.aimed = false; }

void repeat(Duration period) {
  const int64_t microseconds = period.count() / 1000;
  state.period = {.tv_sec = microseconds / 1'000'000, .tv_usec = microseconds % 1'000'000};
  // At once, in place of a retry that may be pending.
  const itimerval timer{.it_interval = state.period, .it_value = {.tv_sec = 0, .tv_usec = kFirstRetryMicroseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace bulkhead::interrupts

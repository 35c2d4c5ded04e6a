#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "ipc/base/spin_policy.h"
#include "ipc/context/protocol.h"
#include "js-api/natives.h"
#include "js-api/realm.h"

// V8 keeps its waiters in a list of its own process. These wait in the kernel, on the word itself.
namespace bulkhead::js {
namespace {

/** Longer than this is for ever. */
constexpr double kLongestWaitMs = 1e12;
/** About what it takes to be woken, or to get on the supervisor's list of waiters. */
constexpr std::chrono::microseconds kLongestWatch{40};
constexpr std::chrono::microseconds kQuickWait{200};
constexpr unsigned kQuickWaitsBeforeWatching = 16;
constexpr std::chrono::milliseconds kLookAgainAfter{100};

/** One element of an Int32Array or BigInt64Array. */
struct Cell {
  Cell(Value array, Value index)
      : wide(array->IsBigInt64Array()),
        buffer(array.As<v8::TypedArray>()->Buffer()->Data()),
        offset(array.As<v8::TypedArray>()->ByteOffset() + (static_cast<size_t>(toNumber(index)) * (wide ? 8 : 4))) {}

  uint32_t* address() const { return reinterpret_cast<uint32_t*>(static_cast<uint8_t*>(buffer) + offset); }

  uint64_t bitsOf(Value value) const {
    return wide ? value.As<v8::BigInt>()->Uint64Value() : static_cast<uint32_t>(value.As<v8::Int32>()->Value());
  }

  bool holds(uint64_t bits) const {
    return (wide ? std::atomic_ref(*reinterpret_cast<uint64_t*>(address())).load()
                 : std::atomic_ref(*address()).load()) == bits;
  }

  bool wide;
  void* buffer;
  size_t offset;
};

timespec toTimespec(Duration time) {
  return {.tv_sec = time.count() / 1'000'000'000, .tv_nsec = time.count() % 1'000'000'000};
}

long sleepOnWord(const uint32_t* word, uint32_t expected, Duration end) {
  const timespec deadline = toTimespec(end);
  return syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected, &deadline, nullptr, FUTEX_BITSET_MATCH_ANY);
}

/**
 * For want of futex_waitv, which is from Linux 5.16 and which Podman 4's profile refuses. The kernel compares only the
 * first half, so a change to the other just before the sleep would go unseen. It therefore ends early, as by a signal.
 */
long sleepOnFirstHalf(const Cell& cell, uint64_t expected, Duration end) {
  if (!cell.holds(expected)) {
    errno = EAGAIN;
    return -1;
  }
  const Duration nextLook = Clock::now().time_since_epoch() + kLookAgainAfter;
  const long result = sleepOnWord(cell.address(), static_cast<uint32_t>(expected), std::min(end, nextLook));
  if (result < 0 && errno == ETIMEDOUT && nextLook < end) errno = EINTR;
  return result;
}

/** Returns what the system call does. A futex is 32 bits, so a wide cell is waited on as two. */
long sleepOn(const Cell& cell, uint64_t value, Duration end) {
  if (!cell.wide) return sleepOnWord(cell.address(), value, end);
  std::array<futex_waitv, 2> halves{};
  for (size_t i = 0; i < halves.size(); i++) {
    halves[i].val = static_cast<uint32_t>(value >> (32 * i));
    halves[i].uaddr = reinterpret_cast<uintptr_t>(cell.address() + i);
    halves[i].flags = FUTEX_32;
  }
  const timespec deadline = toTimespec(end);
  const long result = syscall(SYS_futex_waitv, halves.data(), halves.size(), 0, &deadline, CLOCK_MONOTONIC);
  return result < 0 && (errno == ENOSYS || errno == EPERM) ? sleepOnFirstHalf(cell, value, end) : result;
}

/** A wait that begins a moment later is just as right, and one that finds the value changed need not sleep. */
bool changesSoon(const Cell& cell, uint64_t expected) {
  static ipc::SpinPolicy policy;
  return policy.spinUntil(kLongestWatch, [&] { return !cell.holds(expected); });
}

/** Empty if the kernel refuses. */
std::optional<WaitResult> sleepUntilNotified(Realm& realm, const Cell& cell, uint64_t expected, Duration end) {
  for (bool first = true;; first = false) {
    realm.surroundings().serveRequests();
    if (realm.embedding().isInterrupting) return WaitResult::kTimedOut;
    if (sleepOn(cell, expected, end) >= 0) return WaitResult::kOk;
    if (errno == ETIMEDOUT) return WaitResult::kTimedOut;
    // If the value changed while we served the supervisor, its notify found nobody.
    if (errno == EAGAIN) return first ? WaitResult::kNotEqual : WaitResult::kOk;
    if (errno != EINTR) return std::nullopt;
  }
}

void wait(Call call) {
  // Only a run of waits that a new value soon ends is watched. A lone one may well count on "ok", as threads would
  // give.
  static unsigned quickWaits = 0;
  const Cell cell(call[0], call[1]);
  const uint64_t expected = cell.bitsOf(call[2]);
  const Duration start = Clock::now().time_since_epoch();
  const auto timeout = std::chrono::duration_cast<Duration>(Milliseconds(std::min(toNumber(call[3]), kLongestWaitMs)));
  if (quickWaits == kQuickWaitsBeforeWatching && timeout > kLongestWatch && changesSoon(cell, expected)) {
    return call.GetReturnValue().Set(std::to_underlying(WaitResult::kNotEqual));
  }
  const auto result = sleepUntilNotified(Realm::of(call), cell, expected, start + timeout);
  if (!result) return void(call.GetIsolate()->ThrowError("The kernel has refused Atomics.wait"));
  const bool wasQuick = !cell.holds(expected) && Clock::now().time_since_epoch() - start < kQuickWait;
  quickWaits = wasQuick ? std::min(quickWaits + 1, kQuickWaitsBeforeWatching) : 0;
  call.GetReturnValue().Set(std::to_underlying(*result));
}

void notify(Call call) {
  Realm& realm = Realm::of(call);
  const Cell cell(call[0], call[1]);
  const auto count = static_cast<int>(std::min<double>(toNumber(call[2]), INT_MAX));
  const auto memory = realm.buffers.find(cell.buffer);
  // Nobody else has private memory, and the kernel would take a count of zero for one.
  if (!memory || count == 0) return call.GetReturnValue().Set(0);
  auto woken = static_cast<uint32_t>(std::max(syscall(SYS_futex, cell.address(), FUTEX_WAKE, count), 0L));
  if (std::cmp_less(woken, count)) woken += realm.waiters.notify(memory, cell.offset, count - woken);
  call.GetReturnValue().Set(woken);
}

void throwRangeError(v8::Isolate* isolate, std::string_view message) {
  isolate->ThrowException(v8::Exception::RangeError(toJs(isolate, message)));
}

void watchBriefly(Call call) {
  const Cell cell(call[0], call[1]);
  changesSoon(cell, cell.bitsOf(call[2]));
}

void park(Call call) {
  Realm& realm = Realm::of(call);
  const Cell cell(call[0], call[1]);
  try {
    realm.waiters.park(realm.buffers.share(cell.buffer), cell.offset, toIndex(call[2]));
  } catch (const std::runtime_error& error) {
    throwRangeError(call.GetIsolate(), error.what());
  }
}

void unpark(Call call) { call.GetReturnValue().Set(Realm::of(call).waiters.unpark(toIndex(call[0]))); }

void isShareable(Call call) {
  const auto buffer = call[0].As<v8::TypedArray>()->Buffer();
  call.GetReturnValue().Set(buffer->IsSharedArrayBuffer() && Realm::of(call).buffers.owns(buffer->Data()));
}

void createSharedBuffer(Call call) {
  const double length = toNumber(call[0]);
  try {
    if (length >= ipc::kMaxMemoryBytes) throw std::runtime_error("too large");
    call.GetReturnValue().Set(Realm::of(call).buffers.createShared(static_cast<size_t>(length)));
  } catch (const std::runtime_error&) {
    throwRangeError(call.GetIsolate(), "Array buffer allocation failed");
  }
}

constexpr auto kNatives = std::to_array<Native>({
    {"wait", wait},
    {"notify", notify},
    {"watchBriefly", watchBriefly},
    {"park", park},
    {"unpark", unpark},
    {"isShareable", isShareable},
    {"createSharedBuffer", createSharedBuffer},
});
const Registration kRegistration(kNatives);

}  // namespace

}  // namespace bulkhead::js

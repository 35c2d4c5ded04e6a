#include "ipc/files/slot.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>

namespace bulkhead::ipc {
namespace {

using namespace std::chrono_literals;

/** Long enough for the thread to wake and answer. */
constexpr auto kContextsWindow = 60us;
/** The thread's time counts as its tab's, so it spins for no longer than an RPC call would have taken. */
constexpr auto kThreadsWindow = 20us;
constexpr timespec kLongestPause{.tv_sec = 0, .tv_nsec = Duration(2ms).count()};

struct Asked {
  wire::FileOperation operation;
  uint16_t pathBytes;
  uint16_t otherBytes;
  uint32_t dataBytes;
  uint32_t file;
  int32_t flags;
  uint32_t mode;
  int64_t position;
  int64_t length;
  double accessed;
  double modified;
};

struct Answered {
  bool isGiven;
  wire::Lendable lendable;
  int32_t error;
  /** With an error, the data is its reason. */
  uint32_t dataBytes;
  uint32_t file;
  int64_t number;
};

/** Both move `rest` on. */
void put(MutableBytes& rest, Bytes bytes) {
  std::ranges::copy(bytes.first(std::min(bytes.size(), rest.size())), rest.begin());
  rest = rest.subspan(std::min(bytes.size(), rest.size()));
}

Bytes take(Bytes& rest, size_t count) {
  const Bytes taken = rest.first(std::min(count, rest.size()));
  rest = rest.subspan(taken.size());
  return taken;
}

}  // namespace

// NOLINTNEXTLINE(performance-enum-size): it is a futex.
enum class FileSlot::State : uint32_t { kClosed, kOpen, kOpenWithThreadAsleep, kAsked, kAskedWithContextAsleep };

struct FileSlot::Memory {
  std::atomic<State> state;
  /** Where the thread gave its last answer. Spinning on that core would only keep it waiting. */
  std::atomic<int32_t> threadsCore;
  Asked asked;
  Answered answered;
  /** A request's path, other path and data, or a reply's data. */
  std::array<uint8_t, (2 * size_t{PATH_MAX}) + kMaxFileChunk> bytes;

  bool change(State from, State to) { return state.compare_exchange_strong(from, to); }
  void sleepWhile(State value, const timespec* longest) { syscall(SYS_futex, &state, FUTEX_WAIT, value, longest); }
  void wake() { syscall(SYS_futex, &state, FUTEX_WAKE, 1); }
  bool isAsked() const { return state >= State::kAsked; }
};

FileSlot::Memory& FileSlot::memory() const {
  static_assert(sizeof(Memory) <= kBytes);
  return *reinterpret_cast<Memory*>(mapping_.bytes().data());
}

// The context's side

bool FileSlot::isOpen() const { return memory().state != State::kClosed; }

std::optional<FileReply> FileSlot::ask(const FileRequest& request) {
  Memory& shared = memory();
  MutableBytes room = shared.bytes;
  for (const Bytes part : {asBytes(request.path), asBytes(request.other), request.data}) put(room, part);
  shared.answered.isGiven = false;
  shared.asked = {.operation = request.operation,
                  .pathBytes = static_cast<uint16_t>(request.path.size()),
                  .otherBytes = static_cast<uint16_t>(request.other.size()),
                  .dataBytes = static_cast<uint32_t>(request.data.size()),
                  .file = request.file,
                  .flags = request.flags,
                  .mode = request.mode,
                  .position = request.position,
                  .length = request.length,
                  .accessed = request.accessed,
                  .modified = request.modified};
  const int threadsCore = shared.threadsCore;
  State before = State::kOpen;
  while (!shared.state.compare_exchange_weak(before, State::kAsked)) {
    if (before == State::kClosed) return std::nullopt;
  }
  if (before == State::kOpenWithThreadAsleep) shared.wake();

  const int core = sched_getcpu();
  if ((core >= 0 && core == threadsCore) ||
      !spinPolicy_.spinUntil(kContextsWindow, [&] { return !shared.isAsked(); })) {
    shared.change(State::kAsked, State::kAskedWithContextAsleep);
    while (shared.isAsked()) shared.sleepWhile(State::kAskedWithContextAsleep, nullptr);
  }
  const Answered& answered = shared.answered;
  if (!answered.isGiven) return std::nullopt;
  const Bytes data = Bytes(shared.bytes).first(answered.dataBytes);
  if (answered.error != 0) return FileReply{.failure = {.code = answered.error, .reason = std::string(asText(data))}};
  return FileReply{.number = answered.number, .data = data, .file = answered.file, .lendable = answered.lendable};
}

// The supervisor's side

void FileSlot::open() { passTo(State::kOpen); }

std::optional<FileRequest> FileSlot::awaitRequest() {
  Memory& shared = memory();
  if (!spinPolicy_.spinUntil(kThreadsWindow, [&] { return shared.isAsked(); })) {
    if (shared.change(State::kOpen, State::kOpenWithThreadAsleep)) {
      shared.sleepWhile(State::kOpenWithThreadAsleep, &kLongestPause);
    }
    if (!shared.isAsked()) return std::nullopt;
  }
  const Asked asked = shared.asked;
  // Or the compiler could read a field again, after it has been checked.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  Bytes rest = shared.bytes;
  return FileRequest{.operation = asked.operation,
                     .file = asked.file,
                     .path = asText(take(rest, asked.pathBytes)),
                     .other = asText(take(rest, asked.otherBytes)),
                     .flags = asked.flags,
                     .mode = asked.mode,
                     .position = asked.position,
                     .length = asked.length,
                     .data = take(rest, asked.dataBytes),
                     .accessed = asked.accessed,
                     .modified = asked.modified};
}

void FileSlot::answer(const FileReply& reply) {
  Memory& shared = memory();
  const Bytes data = reply.failure.code != 0 ? asBytes(reply.failure.reason) : reply.data;
  MutableBytes room = shared.bytes;
  put(room, data);
  // Field by field, so that no padding of ours is shown.
  Answered& answered = shared.answered;
  answered.isGiven = true;
  answered.lendable = reply.lendable;
  answered.error = reply.failure.code;
  answered.dataBytes = data.size();
  answered.file = reply.file;
  answered.number = reply.number;
  shared.threadsCore.store(sched_getcpu(), std::memory_order_relaxed);
  passTo(State::kOpen);
}

void FileSlot::decline() { passTo(State::kOpen); }

void FileSlot::close() { passTo(State::kClosed); }

void FileSlot::passTo(State state) {
  if (memory().state.exchange(state) == State::kAskedWithContextAsleep) memory().wake();
}

}  // namespace bulkhead::ipc

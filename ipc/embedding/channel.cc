#include "ipc/embedding/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace bulkhead::ipc {
namespace {

/** A quarter of a ring, so that one piece is copied in while another is copied out. */
constexpr size_t kPieceBytes = 15 * kKiB;
constexpr size_t kSmallInbox = 1 * kKiB;
constexpr size_t kLargestKeptInbox = 64 * kKiB;

/** The `count` bytes from `offset` on, of the parts taken as one run. */
template <size_t kCount>
std::array<Bytes, kCount> slice(std::array<Bytes, kCount> parts, size_t offset, size_t count) {
  for (Bytes& part : parts) {
    const size_t skipped = std::min(offset, part.size());
    part = part.subspan(skipped, std::min(part.size() - skipped, count));
    offset -= skipped;
    count -= part.size();
  }
  return parts;
}

}  // namespace

/** On a page of its own, which most sandboxes never touch. */
struct Channel::Interruptions {
  std::array<std::atomic<uint32_t>, 1024> calls;
};

struct Channel::Direction {
  alignas(64) std::atomic<uint32_t> writerAsleep;
  std::atomic<uint32_t> writerCatchingUp;
  std::atomic<uint32_t> writerInterrupts;
  alignas(64) std::array<uint8_t, (64 * kKiB) - 64> ring;
  /** Only the host's are used. */
  Interruptions interruptions;
};

const size_t Channel::kMemoryBytes = 2 * sizeof(Direction);

Channel::Channel(Side side, int memory, kj::AutoCloseFd doorbell)
    : memory_(Mapping::shared(memory, kMemoryBytes)),
      out_(reinterpret_cast<Direction*>(memory_.bytes().data())[side == Side::kHost ? 0 : 1]),
      in_(reinterpret_cast<Direction*>(memory_.bytes().data())[side == Side::kHost ? 1 : 0]),
      interruptions_((side == Side::kHost ? out_ : in_).interruptions),
      writer_(out_.ring),
      reader_(in_.ring),
      doorbell_(kj::mv(doorbell)) {}

bool Channel::write(const Frame& frame, size_t& sent) {
  const Header header{.kind = frame.kind,
                      .flags = frame.flags,
                      .spunMicroseconds = frame.spunMicroseconds,
                      .call = frame.call,
                      .id = frame.id,
                      .size = frame.size,
                      .target = frame.target,
                      .firstLink = frame.firstLink,
                      .linkCount = frame.linkCount,
                      .cpuMs = frame.cpuMs,
                      .blockMs = frame.blockMs,
                      .longestLog = frame.longestLog,
                      .nameBytes = static_cast<uint32_t>(frame.name.size()),
                      .textBytes = static_cast<uint32_t>(frame.text.size()),
                      .valueBytes = frame.value.size()};
  const std::array parts{bytesOf(header), asBytes(frame.name), asBytes(frame.text), frame.value};
  const size_t total = sizeof header + frame.name.size() + frame.text.size() + frame.value.size();
  for (stuckBytes_ = 0; sent < total;) {
    const size_t count = std::min(total - sent, kPieceBytes);
    if (const auto piece = slice(parts, sent, count); !writer_.tryWrite({}, Parts(piece))) {
      stuckBytes_ = count;
      return false;
    }
    sent += count;
    if (writer_.mustWakeReader()) ring();
  }
  return true;
}

std::optional<Frame> Channel::read(size_t maxBytes) {
  do {
    const auto pieceBytes = reader_.peek();
    if (!pieceBytes) return std::nullopt;
    const size_t offset = incoming_ ? 0 : sizeof(Header);
    if (!incoming_) beginFrame(maxBytes);
    const size_t count = *pieceBytes - offset;
    // An empty piece could keep the reader here for ever.
    if (*pieceBytes == 0 || count > expected_ - received_) throw BrokenRing();
    if (received_ + count > populated_) populateInbox();
    reader_.copy({inbox_.get() + received_, count}, offset);
    reader_.pop();
    received_ += count;
    // Pairs with the store in trySleep.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (in_.writerAsleep.load() != 0 && in_.writerAsleep.exchange(0) != 0) ring();
    // All pieces but the last are full, so a frame's cost to its reader goes by its size.
    if (received_ < expected_ && *pieceBytes != kPieceBytes) throw BrokenRing();
  } while (received_ < expected_);

  const Header header = *std::exchange(incoming_, std::nullopt);
  const Bytes all(inbox_.get(), expected_);
  return Frame{.kind = header.kind,
               .flags = header.flags,
               .spunMicroseconds = header.spunMicroseconds,
               .call = header.call,
               .id = header.id,
               .size = header.size,
               .target = header.target,
               .firstLink = header.firstLink,
               .linkCount = header.linkCount,
               .cpuMs = header.cpuMs,
               .blockMs = header.blockMs,
               .longestLog = header.longestLog,
               .name = asText(all.first(header.nameBytes)),
               .text = asText(all.subspan(header.nameBytes, header.textBytes)),
               .value = all.last(header.valueBytes)};
}

void Channel::beginFrame(size_t maxBytes) {
  Header header{};
  reader_.copy(mutableBytesOf(header));
  const uint64_t others = uint64_t{header.nameBytes} + header.textBytes;
  if (header.valueBytes > maxBytes || others > maxBytes - header.valueBytes) throw FrameTooLarge(header.kind);
  incoming_ = header;
  expected_ = others + header.valueBytes;
  received_ = 0;
  if (expected_ <= inboxBytes_ && inbox_.use_count() == 1) return;
  inbox_ = std::make_shared_for_overwrite<uint8_t[]>(std::max(expected_, kSmallInbox));
  inboxBytes_ = std::max(expected_, kSmallInbox);
  populated_ = kLargestKeptInbox;
}

/** One call costs half as much as the faults. It goes a step at a time, since a frame's size is only the sender's word.
 */
void Channel::populateInbox() {
  const size_t end = std::min(populated_ + kMiB, inboxBytes_);
  populate(MutableBytes(inbox_.get(), end).subspan(populated_));
  populated_ = end;
}

void Channel::trim() {
  if (incoming_ || inboxBytes_ <= kLargestKeptInbox) return;
  inbox_ = nullptr;
  inboxBytes_ = 0;
}

bool Channel::hasWork() const { return !reader_.empty() || (stuckBytes_ > 0 && writer_.hasRoomFor(stuckBytes_)); }

bool Channel::trySleep() {
  if (stuckBytes_ > 0) out_.writerAsleep.store(1);
  return reader_.trySleep() && !hasWork();
}

void Channel::setCatchingUp(bool isCatchingUp) {
  out_.writerCatchingUp.store(isCatchingUp ? 1 : 0, std::memory_order_relaxed);
}

bool Channel::isPeerCatchingUp() const { return in_.writerCatchingUp.load() != 0; }

void Channel::askToInterrupt(uint32_t call) {
  interruptions_.calls[call % interruptions_.calls.size()] = call;
  out_.writerInterrupts = 1;
}

std::vector<uint32_t> Channel::takeCallsToInterrupt() {
  std::vector<uint32_t> calls;
  if (in_.writerInterrupts == 0 || in_.writerInterrupts.exchange(0) == 0) return calls;
  for (std::atomic<uint32_t>& call : interruptions_.calls) {
    if (call != 0) calls.push_back(call.exchange(0));
  }
  return calls;
}

void Channel::ring() const {
  // A full socket has been rung enough, and a closed one is noticed where it is read.
  send(doorbell_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool Channel::answerDoorbell() {
  std::array<char, 256> rings;
  const ssize_t count = ::read(doorbell_, rings.data(), rings.size());
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace bulkhead::ipc

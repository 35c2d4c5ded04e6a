#pragma once

#include <memory>
#include <vector>

#include "ipc/base/mapping.h"
#include "ipc/base/ring.h"
#include "ipc/embedding/frame.h"

namespace bulkhead::ipc {

struct FrameTooLarge : std::runtime_error {
  explicit FrameTooLarge(Frame::Kind kind) : std::runtime_error("a frame is larger than its limit"), kind(kind) {}
  Frame::Kind kind;
};

/**
 * One end of the line between a host and a sandbox: a ring each way, and a socket as their doorbell.
 * Frames of any size stream through in pieces. Nothing here blocks or trusts the other end, and no
 * system call is made while that is awake.
 */
class Channel {
 public:
  enum class Side : uint8_t { kHost, kSandbox };

  /** Of the memfd. */
  static const size_t kMemoryBytes;

  /** The doorbell is a non-blocking stream socket. Throws std::system_error. */
  Channel(Side side, int memory, kj::AutoCloseFd doorbell);

  /** Writes as much as fits of what follows the first `sent` bytes, and adds that to `sent`. True when all is out. */
  bool write(const Frame& frame, size_t& sent);

  /**
   * The next frame, if it has come whole. It is a private copy, and lasts until the next `read` or `trim`.
   * Throws BrokenRing, or FrameTooLarge as soon as a frame's three parts are said to exceed `maxBytes`.
   */
  std::optional<Frame> read(size_t maxBytes);

  /** Gives back the memory of a large frame that has been dealt with. */
  void trim();
  /** The last frame that was read lasts as long as this does, whatever is read meanwhile. */
  using Pin = std::shared_ptr<const void>;
  Pin pin() const { return inbox_; }

  /** Whether `read`, or a `write` that was cut short, would get further. Cheap enough to spin on. */
  bool hasWork() const;

  /** Has the other end ring the doorbell when there is work. False if there is some already. */
  bool trySleep();

  /** Whether the sandbox is running leftovers before a call. It takes no frame, since the host seldom needs to know. */
  void setCatchingUp(bool isCatchingUp);
  bool isPeerCatchingUp() const;

  /**
   * For a host, past all frames, since a script that spins reads none. The sandbox looks when the supervisor has it do
   * so. A request may be lost to another, so it is to be repeated.
   */
  void askToInterrupt(uint32_t call);
  std::vector<uint32_t> takeCallsToInterrupt();

  /** Readable when it has been rung, and when the other end is gone. */
  int doorbell() const { return doorbell_; }
  /** False if the other end is gone. What it wrote can still be read. */
  bool answerDoorbell();

 private:
  struct Direction;
  struct Interruptions;
  struct Header {
    Frame::Kind kind;
    uint8_t flags;
    uint16_t spunMicroseconds;
    uint32_t call;
    uint32_t id;
    uint32_t size;
    uint32_t target;
    uint32_t firstLink;
    uint32_t linkCount;
    float cpuMs;
    float blockMs;
    uint32_t longestLog;
    uint32_t nameBytes;
    uint32_t textBytes;
    uint64_t valueBytes;
  };

  void beginFrame(size_t maxBytes);
  void populateInbox();
  void ring() const;

  Mapping memory_;
  Direction& out_;
  Direction& in_;
  Interruptions& interruptions_;
  RingWriter writer_;
  RingReader reader_;
  kj::AutoCloseFd doorbell_;
  /** The size of the piece that did not fit, if one did not. */
  size_t stuckBytes_ = 0;

  std::optional<Header> incoming_;
  std::shared_ptr<uint8_t[]> inbox_;
  size_t inboxBytes_ = 0;
  size_t populated_ = 0;
  size_t expected_ = 0;
  size_t received_ = 0;
};

}  // namespace bulkhead::ipc

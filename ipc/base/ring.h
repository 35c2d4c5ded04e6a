#pragma once

#include <atomic>
#include <optional>
#include <stdexcept>

#include "ipc/base/parts.h"

// A queue of frames in shared memory, with one writer and one reader. Neither trusts the other:
// each keeps its own position, and checks the other's.
namespace bulkhead::ipc {

/** Starts the ring's memory. Positions count bytes, and never wrap. */
struct RingHeader {
  alignas(64) std::atomic<uint64_t> tail;
  /** Nothing relies on this and `framesRead`. Each shares a cache line that is written anyway. */
  std::atomic<uint32_t> framesWritten;
  alignas(64) std::atomic<uint64_t> head;
  std::atomic<uint32_t> framesRead;
  alignas(64) std::atomic<uint32_t> readerAsleep;
  /** For a lane: no script listens, so its frames wake nobody, and keep no tab alive. */
  std::atomic<uint32_t> readerAway;
  /** For a lane: the writer has closed its port, and keeps the channel as a spare. */
  std::atomic<uint32_t> writerDone;
};

/** The writer tries to keep a frame of this size in one piece. */
constexpr size_t kLargeFrame = 64 * kKiB;

struct BrokenRing : std::runtime_error {
  BrokenRing() : std::runtime_error("a shared ring holds an impossible position or length") {}
};

/** The size of the smallest ring that takes a frame of `bytes`. */
constexpr size_t ringBytesFor(size_t bytes) { return sizeof(RingHeader) + 8 + roundUp(bytes, 8); }

/** For a lane that neither side is using. Both must then start anew. */
void emptyRing(MutableBytes memory);

class RingWriter {
 public:
  explicit RingWriter(MutableBytes memory);

  /** Publishes them all as one frame, or nothing if they do not fit. */
  bool tryWrite(Bytes first, const Parts& rest = {});

  bool hasRoomFor(size_t frameBytes) const;

  /** After a write: true if the reader went to sleep, and this caller is the one to wake it. */
  bool mustWakeReader();

  RingHeader& header() const { return header_; }

 private:
  bool hasRoomUpTo(uint64_t position) const;
  /** Takes and returns a place in `data_`. */
  size_t copyIn(size_t at, Bytes bytes);

  RingHeader& header_;
  MutableBytes data_;
  uint64_t tail_ = 0;
  uint32_t frames_ = 0;
  mutable uint64_t knownHead_ = 0;
};

class RingReader {
 public:
  /** Goes on where the ring's last reader stopped. */
  explicit RingReader(MutableBytes memory);

  /** The size of the next frame, if there is one. Throws BrokenRing. */
  std::optional<size_t> peek();

  size_t frameBytes() const { return frameBytes_; }

  /** By the writer's word, which need not be true. */
  uint32_t framesWaiting() const { return header_.framesWritten.load(std::memory_order_relaxed) - frames_; }

  /** Copies part of the frame that `peek` found, from `offset` on. Throws BrokenRing if it is too short. */
  void copy(MutableBytes into, size_t offset = 0) const;

  /** That frame where it lies, unless it wraps. The writer can still change it. */
  std::optional<Bytes> view() const;

  /** Gives the room of that frame back to the writer. */
  void pop();

  bool empty() const { return header_.tail.load() == head_; }

  /** Asks to be woken by the next frame. False if one has come already. */
  bool trySleep();

  RingHeader& header() const { return header_; }

 private:
  /** The place in `data_` that lies so far after the head. That must be no more than all of it. */
  size_t placeOf(size_t distance) const {
    return headPlace_ + distance < data_.size() ? headPlace_ + distance : headPlace_ + distance - data_.size();
  }
  void advance(size_t distance);
  void copyOut(size_t at, MutableBytes into) const;

  RingHeader& header_;
  Bytes data_;
  uint64_t head_;
  /** Kept beside the head, to spare each step a division. */
  size_t headPlace_;
  uint64_t knownTail_;
  uint64_t frameBytes_ = 0;
  uint32_t frames_;
};

}  // namespace bulkhead::ipc

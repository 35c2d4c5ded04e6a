#include "ipc/base/ring.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace bulkhead::ipc {
namespace {

/** A frame is its length in one word, then its bytes, padded to whole words. */
constexpr uint64_t footprint(uint64_t bytes) { return 8 + roundUp(bytes, 8); }

/** In place of a length: the next frame is at the start of the ring. */
constexpr uint64_t kSkip = UINT64_MAX;

RingHeader& headerOf(MutableBytes memory) {
  if (memory.size() < ringBytesFor(0)) throw BrokenRing();
  return *reinterpret_cast<RingHeader*>(memory.data());
}

}  // namespace

void emptyRing(MutableBytes memory) { std::construct_at(&headerOf(memory))->readerAway = 1; }

RingWriter::RingWriter(MutableBytes memory) : header_(headerOf(memory)), data_(memory.subspan(sizeof(RingHeader))) {}

bool RingWriter::tryWrite(Bytes first, const Parts& rest) {
  const uint64_t length = first.size() + rest.size();
  if (!hasRoomUpTo(tail_ + footprint(length))) return false;
  if (length >= kLargeFrame) {
    const uint64_t wrap = roundUp(tail_, data_.size());
    if (wrap > tail_ && wrap < tail_ + footprint(length) && hasRoomUpTo(wrap + footprint(length))) {
      copyIn(std::exchange(tail_, wrap) % data_.size(), bytesOf(kSkip));
    }
  }
  size_t at = copyIn(copyIn(tail_ % data_.size(), bytesOf(length)), first);
  rest.forEach([&](Bytes part) { at = copyIn(at, part); });
  // Published whole, so a kill leaves nothing partial. Sequential consistency pairs with trySleep.
  tail_ += footprint(length);
  header_.framesWritten.store(++frames_, std::memory_order_relaxed);
  header_.tail.store(tail_);
  return true;
}

bool RingWriter::hasRoomFor(size_t frameBytes) const { return hasRoomUpTo(tail_ + footprint(frameBytes)); }

bool RingWriter::hasRoomUpTo(uint64_t position) const {
  if (position - knownHead_ > data_.size()) knownHead_ = std::min(header_.head.load(std::memory_order_acquire), tail_);
  return position - knownHead_ <= data_.size();
}

bool RingWriter::mustWakeReader() { return header_.readerAsleep.load() != 0 && header_.readerAsleep.exchange(0) != 0; }

[[gnu::always_inline]] inline size_t RingWriter::copyIn(size_t at, Bytes bytes) {
  const size_t beforeWrap = data_.size() - at;
  if (bytes.size() < beforeWrap) return std::ranges::copy(bytes, data_.data() + at).out - data_.data();
  std::ranges::copy(bytes.first(beforeWrap), data_.data() + at);
  return std::ranges::copy(bytes.subspan(beforeWrap), data_.data()).out - data_.data();
}

RingReader::RingReader(MutableBytes memory)
    : header_(headerOf(memory)),
      data_(memory.subspan(sizeof(RingHeader))),
      head_(header_.head.load()),
      headPlace_(head_ % data_.size()),
      knownTail_(head_),
      frames_(header_.framesRead.load()) {}

std::optional<size_t> RingReader::peek() {
  if (knownTail_ == head_) knownTail_ = header_.tail.load(std::memory_order_acquire);
  uint64_t waiting = knownTail_ - head_;
  if (waiting == 0) return std::nullopt;
  if (waiting > data_.size()) throw BrokenRing();
  copyOut(headPlace_, mutableBytesOf(frameBytes_));
  if (frameBytes_ == kSkip) {
    const uint64_t gap = data_.size() - headPlace_;
    if (gap >= waiting) throw BrokenRing();
    waiting -= gap;
    advance(gap);
    copyOut(headPlace_, mutableBytesOf(frameBytes_));
  }
  if (frameBytes_ > waiting || footprint(frameBytes_) > waiting) throw BrokenRing();
  return frameBytes_;
}

void RingReader::copy(MutableBytes into, size_t offset) const {
  if (offset + into.size() > frameBytes_) throw BrokenRing();
  copyOut(placeOf(8 + offset), into);
}

std::optional<Bytes> RingReader::view() const {
  const size_t at = placeOf(8);
  return frameBytes_ <= data_.size() - at ? std::optional(data_.subspan(at, frameBytes_)) : std::nullopt;
}

void RingReader::pop() {
  advance(footprint(frameBytes_));
  header_.framesRead.store(++frames_, std::memory_order_relaxed);
  header_.head.store(head_, std::memory_order_release);
}

bool RingReader::trySleep() {
  header_.readerAsleep.store(1);
  return empty();
}

inline void RingReader::advance(size_t distance) {
  head_ += distance;
  headPlace_ = placeOf(distance);
}

[[gnu::always_inline]] inline void RingReader::copyOut(size_t at, MutableBytes into) const {
  const size_t beforeWrap = data_.size() - at;
  if (into.size() <= beforeWrap) return void(std::ranges::copy(data_.subspan(at, into.size()), into.data()));
  std::ranges::copy(data_.subspan(at, beforeWrap), into.data());
  std::ranges::copy(data_.first(into.size() - beforeWrap), into.data() + beforeWrap);
}

}  // namespace bulkhead::ipc

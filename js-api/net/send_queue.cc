#include "js-api/net/send_queue.h"

namespace bulkhead::js {
namespace {

/** Below this, a copy costs less than a system call of its own would. */
constexpr size_t kLargestJoined = 32 * kKiB;

}  // namespace

MutableBytes SendQueue::addRoom(size_t size) {
  if (size == 0) return {};
  surroundings_.charge(size);
  if (pieces_.empty() || pieces_.back().owner || pieces_.back().copied.size() >= kLargestJoined) pieces_.emplace_back();
  std::string& text = pieces_.back().copied;
  const size_t start = text.size();
  text.resize_and_overwrite(start + size, [&](char* /*data*/, size_t /*capacity*/) { return start + size; });
  size_ += size;
  return {reinterpret_cast<uint8_t*>(text.data()) + start, size};
}

size_t SendQueue::addLatin1(v8::Isolate* isolate, v8::Local<v8::String> text) {
  const auto size = static_cast<uint32_t>(text->Length());
  if (size > 0) text->WriteOneByteV2(isolate, 0, size, addRoom(size).data());
  return size;
}

size_t SendQueue::addUtf8(v8::Isolate* isolate, v8::Local<v8::String> text) {
  const size_t size = text->Utf8LengthV2(isolate);
  auto* room = reinterpret_cast<char*>(addRoom(size).data());
  if (size > 0) text->WriteUtf8V2(isolate, room, size, v8::String::WriteFlags::kReplaceInvalidUtf8);
  return size;
}

size_t SendQueue::addBytes(v8::Local<v8::ArrayBufferView> view) {
  const size_t size = view->ByteLength();
  // A buffer that can be resized might lose its pages before they are sent.
  if (size < kLargestJoined || view->Buffer()->IsResizableByUserJavaScript()) {
    if (size > 0) view->CopyContents(addRoom(size).data(), size);
    return size;
  }
  size_ += size;
  pieces_.push_back({.copied = {}, .owner = view->Buffer()->GetBackingStore(), .borrowed = contentsOf(view)});
  return size;
}

Bytes SendQueue::front() const {
  const Piece& piece = pieces_.front();
  return (piece.owner ? piece.borrowed : asBytes(piece.copied)).subspan(sent_);
}

void SendQueue::consume(size_t count) {
  sent_ += count;
  size_ -= count;
  if (front().empty()) dropFront();
}

void SendQueue::clear() {
  while (!empty()) dropFront();
  size_ = 0;
}

void SendQueue::dropFront() {
  surroundings_.refund(pieces_.front().copied.size());
  pieces_.pop_front();
  sent_ = 0;
}

}  // namespace bulkhead::js

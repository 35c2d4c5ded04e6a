#include "js-api/net/send_queue.h"

namespace bulkhead::js {
namespace {

/** Below this, a copy costs less than a system call of its own would. */
constexpr size_t kLargestJoined = 32 * kKiB;

}  // namespace

template <typename Fill>
size_t SendQueue::addCopy(size_t size, Fill fill) {
  if (size == 0) return 0;
  surroundings_.charge(size);
  if (pieces_.empty() || pieces_.back().owner || pieces_.back().copied.size() >= kLargestJoined) pieces_.emplace_back();
  std::string& text = pieces_.back().copied;
  const size_t start = text.size();
  text.resize_and_overwrite(start + size, [&](char* data, size_t /*capacity*/) {
    fill(data + start);
    return start + size;
  });
  return size;
}

size_t SendQueue::addLatin1(v8::Isolate* isolate, v8::Local<v8::String> text) {
  const auto size = static_cast<uint32_t>(text->Length());
  return addCopy(size, [&](char* data) { text->WriteOneByteV2(isolate, 0, size, reinterpret_cast<uint8_t*>(data)); });
}

size_t SendQueue::addUtf8(v8::Isolate* isolate, v8::Local<v8::String> text) {
  const size_t size = text->Utf8LengthV2(isolate);
  return addCopy(
      size, [&](char* data) { text->WriteUtf8V2(isolate, data, size, v8::String::WriteFlags::kReplaceInvalidUtf8); });
}

size_t SendQueue::addBytes(v8::Local<v8::ArrayBufferView> view) {
  const size_t size = view->ByteLength();
  // A buffer that can be resized might lose its pages before they are sent.
  if (size < kLargestJoined || view->Buffer()->IsResizableByUserJavaScript()) {
    return addCopy(size, [&](char* data) { view->CopyContents(data, size); });
  }
  pieces_.push_back({.copied = {}, .owner = view->Buffer()->GetBackingStore(), .borrowed = contentsOf(view)});
  return size;
}

Bytes SendQueue::front() const {
  const Piece& piece = pieces_.front();
  return (piece.owner ? piece.borrowed : asBytes(piece.copied)).subspan(sent_);
}

void SendQueue::consume(size_t count) {
  sent_ += count;
  if (front().empty()) dropFront();
}

void SendQueue::clear() {
  while (!empty()) dropFront();
}

void SendQueue::dropFront() {
  surroundings_.refund(pieces_.front().copied.size());
  pieces_.pop_front();
  sent_ = 0;
}

}  // namespace bulkhead::js

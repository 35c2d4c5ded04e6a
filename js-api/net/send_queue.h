#pragma once

#include <list>

#include "js-api/binding.h"
#include "js-api/surroundings.h"

namespace bulkhead::js {

/** What a socket has yet to send. Small pieces are joined, and a large array is sent from where it is. */
class SendQueue {
 public:
  explicit SendQueue(Surroundings& surroundings) : surroundings_(surroundings) {}
  ~SendQueue() { clear(); }
  SendQueue(const SendQueue&) = delete;
  SendQueue& operator=(const SendQueue&) = delete;

  // Each returns how many bytes it added.
  size_t addLatin1(v8::Isolate* isolate, v8::Local<v8::String> text);
  size_t addUtf8(v8::Isolate* isolate, v8::Local<v8::String> text);
  size_t addBytes(v8::Local<v8::ArrayBufferView> view);
  /** Adds so many bytes, which the caller must fill at once. */
  MutableBytes addRoom(size_t size);

  bool empty() const { return pieces_.empty(); }
  size_t size() const { return size_; }
  /** Until `consume`, it may move and grow but does not otherwise change. */
  Bytes front() const;
  void consume(size_t count);
  void clear();

 private:
  struct Piece {
    std::string copied;
    std::shared_ptr<v8::BackingStore> owner;
    Bytes borrowed;
  };

  void dropFront();

  Surroundings& surroundings_;
  std::list<Piece> pieces_;
  /** Of the first piece. */
  size_t sent_ = 0;
  size_t size_ = 0;
};

}  // namespace bulkhead::js

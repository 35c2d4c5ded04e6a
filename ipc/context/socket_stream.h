#pragma once

#include <capnp/serialize-async.h>

#include <deque>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "ipc/base/bytes.h"

namespace bulkhead::ipc {

/**
 * Cap'n Proto messages over a Unix socket. It differs from the library's streams where a sandbox needs
 * it to: a failed write never cancels reading, so all that a dead peer sent is still read; it holds no
 * buffer while idle; and it says how much it does hold.
 */
class SocketStream : public capnp::MessageStream {
 public:
  /** The event loop's side of the socket. */
  class Waker {
   public:
    virtual ~Waker() = default;
    /** Resolves when there may be more to read. `drained` is false if there is for certain. */
    virtual kj::Promise<void> whenReadable(bool drained) = 0;
    /** Bytes are left over: call `flush` when the socket is writable. */
    virtual void wantWritable() = 0;
    /** Every message has been handed on, and no more will come. `fault` is empty for a plain end. */
    virtual void ended(kj::StringPtr fault) = 0;
  };

  using ReadResult = kj::Maybe<capnp::MessageReaderAndFds>;

  struct Options {
    size_t maxMessageBytes;
    bool acceptDescriptors;
  };

  SocketStream(int socket, Waker& waker, Options options) : socket_(socket), waker_(waker), options_(options) {}
  virtual ~SocketStream() noexcept = default;
  KJ_DISALLOW_COPY_AND_MOVE(SocketStream);

  /** Writes what the socket takes. True if nothing is left. */
  bool flush();

  /** Sends descriptors no later than the next message. `owner` keeps them open until then. */
  void attach(std::vector<int> descriptors, std::shared_ptr<const void> owner);
  std::vector<kj::AutoCloseFd> takeDescriptors() { return std::exchange(received_, {}); }

  size_t unsentMessages() const { return unsentMessages_; }
  size_t heldBytes() const { return unsentBytes_ + inbox_.capacity(); }

  kj::Promise<ReadResult> tryReadMessage(kj::ArrayPtr<kj::AutoCloseFd> fdSpace, capnp::ReaderOptions options,
                                         kj::ArrayPtr<capnp::word> scratch) override;
  kj::Promise<void> writeMessage(kj::ArrayPtr<const int> fds,
                                 kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>> segments) override;
  kj::Promise<void> writeMessages(kj::ArrayPtr<kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>>> messages) override;
  kj::Maybe<int> getSendBufferSize() override { return nullptr; }
  kj::Promise<void> end() override { return kj::READY_NOW; }

 protected:
  /** May throw, to end the stream with a fault before the message is used. */
  virtual void inspectIncoming(capnp::MessageReader& /*message*/) {}
  virtual void inspectOutgoing(kj::ArrayPtr<const kj::ArrayPtr<const capnp::word>> /*segments*/) {}

 private:
  struct Chunk {
    kj::Array<uint8_t> bytes;
    size_t messages;
    size_t sent = 0;
  };

  kj::Promise<ReadResult> read(capnp::ReaderOptions options);
  kj::Promise<ReadResult> endReading(kj::String fault);
  kj::Maybe<kj::Own<capnp::MessageReader>> nextMessage(capnp::ReaderOptions options);
  /** Returns what recv does. */
  ssize_t receive();

  int socket_;
  Waker& waker_;
  Options options_;

  kj::Vector<uint8_t> inbox_;
  size_t parsed_ = 0;
  unsigned readsSinceWait_ = 0;
  std::vector<kj::AutoCloseFd> received_;

  std::deque<Chunk> outbox_;
  size_t unsentBytes_ = 0;
  size_t unsentMessages_ = 0;
  std::vector<int> attached_;
  std::shared_ptr<const void> attachedOwner_;
};

}  // namespace bulkhead::ipc

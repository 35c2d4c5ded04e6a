#pragma once

#include "ipc/network/sockets.h"
#include "js-api/io/table.h"
#include "js-api/net/decoder.h"
#include "js-api/net/send_queue.h"
#include "js-api/net/transport.h"

namespace bulkhead::js {

/** What the sockets of a context share. It is made when the first one is needed. */
struct Network {
  static Network& of(Realm& realm);
  explicit Network(Realm& realm);

  Realm& realm;
  ipc::Sockets sockets;
  Table<Handle> handles;
  /** Every socket reads into this, and its listener takes the bytes out at once. */
  std::shared_ptr<v8::BackingStore> readBuffer;
};

/** A TCP connection. */
class Socket final : public Handle {
 public:
  /** Starts to connect. Bytes may be queued meanwhile. */
  Socket(Network& network, const std::string& host, uint16_t port, std::unique_ptr<Transport> transport);
  Socket(Network& network, ipc::Sockets::Socket accepted);
  ~Socket() noexcept override = default;

  int fd() const override { return socket_ ? socket_->fd() : -1; }
  SendQueue& queue() { return queue_; }
  /** Only during `kData`, of which the last `bytesLeft` are the decoder's first. Its events then take the place of
   * that. */
  void decodeWith(std::unique_ptr<Decoder> decoder, size_t bytesLeft);
  Decoder* decoder() const { return decoder_.get(); }

  /** Sends what the kernel has room for, and the rest later. True if nothing is left. */
  bool flush();
  /** Has `kDrain` emitted once nothing is left to send, but never at once. */
  void awaitDrain();
  void endWriting();
  void setReading(bool reading);
  /** Whether it is open, and the peer has sent nothing that is unread. If not, it must be closed: a byte may be gone.
   */
  bool checkQuiet();

 private:
  enum class State : uint8_t { kConnecting, kShakingHands, kOpen, kOver };

  void stop() override;
  void onReady(int events) override;
  void onSettled();
  void shakeHands();
  void read();
  void deliver(Bytes bytes);
  void emitDrain();
  void failIfNotReading();
  void fail(const NetworkError& error, const char* call);
  void update();
  bool wantsToRead() const { return reading_ && !readToEnd_; }

  Network& network_;
  State state_;
  std::unique_ptr<ipc::Sockets::Attempt> attempt_;
  std::optional<ipc::Sockets::Socket> socket_;
  std::unique_ptr<Transport> transport_;
  SendQueue queue_;
  std::unique_ptr<Decoder> decoder_;
  size_t bytesForDecoder_ = 0;
  /** Kept back until what the peer sent has been read, which may well say why it stopped listening. */
  std::optional<NetworkError> writeError_;
  bool reading_ = false;
  bool readToEnd_ = false;
  bool awaitsDrain_ = false;
};

/** A listening socket. */
class ListeningSocket final : public Handle {
 public:
  ListeningSocket(Network& network, ipc::Sockets::Socket socket);
  ~ListeningSocket() noexcept override = default;

  int fd() const override { return socket_->fd(); }
  /** It stops accepting by itself after `kError`. */
  void startAccepting() { watch(UV_READABLE); }

 private:
  void stop() override { socket_.reset(); }
  void onReady(int events) override;

  Network& network_;
  std::optional<ipc::Sockets::Socket> socket_;
};

}  // namespace bulkhead::js
